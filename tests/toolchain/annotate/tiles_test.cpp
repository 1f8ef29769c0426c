#include "toolchain/annotate/tiles.h"

#include <gmock/gmock.h>

#include "media/rasterise.h"
#include "toolchain/annotate/labeller.h"

namespace tapetum::annotate {
namespace {

void fill_region(Image& image, const Region& region, uint8_t shade) {
  for (int y = region.top; y < region.bottom; ++y) {
    std::fill_n(image.row(y) + region.left, region.width(), shade);
  }
}

/// Each shade is an object. As a model would, it misses those that are too small in the picture.
std::vector<Finding> find_shades(const Image& image) {
  std::vector<Finding> findings;
  for (uint8_t shade = 1; shade < 6; ++shade) {
    Mask mask{image.width, image.height, image.pixels};
    for (uint8_t& pixel : mask.pixels) pixel = pixel == shade ? 1 : 0;
    if (area(mask) * 1000 > std::ssize(mask.pixels))
      findings.push_back({0, 1, CompactMask::of(mask)});
  }
  return findings;
}

TEST(Tiles, EachObjectIsFoundOnceAndWhole) {
  const std::vector<Region> objects = {
      {5, 5, 10, 10}, {80, 80, 86, 86}, {20, 120, 290, 140}, {90, 10, 130, 60}, {130, 10, 160, 60}};
  Image photo = Image::blank({300, 200}, 1);
  for (size_t i = 0; i < objects.size(); ++i) fill_region(photo, objects[i], i + 1);
  ASSERT_EQ(find_shades(photo).size(), 3);

  const auto search = [](const Image& image) { return find_shades(image); };
  std::vector<Region> found;
  for (const Finding& finding : search_in_tiles(photo, {100}, search)) {
    found.push_back(Region::around(finding.mask));
    EXPECT_EQ(area(finding.mask), found.back().area());
  }
  EXPECT_THAT(found, testing::UnorderedElementsAreArray(objects));
}

TEST(Tiles, ABoxIsSeenInTheTileThatSuitsIt) {
  std::vector<Region> views = tiles_of({250, 100}, {100});
  EXPECT_EQ(views, (std::vector<Region>{{0, 0, 100, 100}, {75, 0, 175, 100}, {150, 0, 250, 100}}));
  views.push_back({0, 0, 250, 100});
  EXPECT_EQ(best_view(views, {92, 40, 99, 50}), 1);
  EXPECT_EQ(best_view(views, {50, 40, 120, 50}), 3);
}

TEST(Labels, OnePolygonCoversExactlyThePartsWithoutTheirHoles) {
  Image picture = Image::blank({40, 30}, 1);
  fill_region(picture, {2, 0, 20, 30}, 1);
  fill_region(picture, {6, 6, 16, 16}, 0);
  fill_region(picture, {9, 9, 12, 12}, 1);
  fill_region(picture, {30, 22, 40, 27}, 1);
  const Mask mask{40, 30, picture.pixels};
  const Label label = Labeller::pack({{0, 1, CompactMask::of(mask)}}, mask.size()).labels.front();
  const std::vector<int> path = single_polygon_of(label, mask.size());
  EXPECT_EQ(rasterise_polygon(std::vector<double>(path.begin(), path.end()), mask.size()), mask);
}

}  // namespace
}  // namespace tapetum::annotate
