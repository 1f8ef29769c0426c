#include "media/decode.h"
#include "media/image_files.h"
#include "media/rasterise.h"
#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

using namespace std::string_literals;
using Numbers = std::vector<double>;
using testing::ElementsAre;

TEST(Rasterise, GivesThePixelsThatPycocotoolsDoes) {
  const Numbers polygon = {-1.3, 0.6, 6.4, 1.2, 8.9, 4.7, 2.5, 6.6, 3.1, 2.9};
  const Mask expected{8, 6, {0, 0, 0, 0, 0, 0, 0, 0,  //
                             0, 1, 1, 1, 1, 1, 1, 0,  //
                             0, 0, 1, 1, 1, 1, 1, 0,  //
                             0, 0, 0, 1, 1, 1, 1, 1,  //
                             0, 0, 0, 1, 1, 1, 1, 1,  //
                             0, 0, 0, 1, 1, 1, 0, 0}};
  EXPECT_EQ(rasterise_polygon(polygon, {8, 6}), expected);
}

TEST(Rasterise, FillsNothingForALineAndRefusesNonsense) {
  EXPECT_EQ(area(rasterise_polygon(Numbers{1, 1, 5, 4}, {8, 6})), 0);
  EXPECT_EQ(area(rasterise_polygon({}, {8, 6})), 0);
  EXPECT_THAT([] { rasterise_polygon(Numbers{1, 2, 3}, {8, 6}); }, Fails<InputError>("3 numbers"));
  EXPECT_THAT([] { rasterise_polygon(Numbers{0, 0, 1e30, 4}, {8, 6}); }, Fails<InputError>("far"));
}

TEST(ReadMask, TakesTheStoredNumbersAndNotTheirColours) {
  const TempFolder folder;
  // Label 0 is white and label 1 is black.
  const std::string palette = png_chunk("PLTE", "\xff\xff\xff\0\0\0"s);
  for (const std::string& file :
       {png_file({2, 1, 1, 3}, {"\x80"}, palette), png_file({2, 1, 8, 0}, {"\x01\0"s}),
        png_file({2, 1, 16, 0}, {"\0\x01\0\0"s}), png_file({2, 1, 16, 0}, {"\x01\0\0\0"s}),
        png_file({2, 1, 8, 6}, {"\x01\0\0\xff\0\x09\x09\0"s}),
        tiff_file({2, 1, 3, {1, 0, 0, 0, 9, 9}}, {})}) {
    EXPECT_THAT(read_mask(folder.write("mask", file)).pixels, ElementsAre(1, 0));
  }
  EXPECT_THAT([&] { read_mask(folder.write("bad.png", "text")); }, Fails<InputError>("bad.png"));
}

}  // namespace
}  // namespace tapetum::test
