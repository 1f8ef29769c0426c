#include "media/brush.h"
#include "server/label_studio/images.h"
#include "server/label_studio/label_config.h"
#include "server/toy.h"
#include "support/errors.h"

namespace tapetum::server::label_studio {
namespace {

using test::Fails;

TEST(LabelStudio, PacksBrushRunsByBits) {
  // The count 12 in 32 bits, 00111, the widths 0010 0011 0111 1111; then each run: 1, its width's
  // number, its length less one, its value: 1 00 011 00000000 and 1 00 111 11111111.
  EXPECT_THAT(encode_brush({3, 1, {0, 1, 1}}),
              testing::ElementsAre(0, 0, 0, 12, 0x39, 0x1b, 0xfc, 0x60, 0x13, 0xff, 0x80));
}

TEST(LabelStudio, FindsTheBrushAndItsImage) {
  const std::string xml = R"(<View><!-- <BrushLabels name="old" toName="a"/> -->
    <Image name="a" value="$first"/><Header value="<BrushLabels name='no'>"/>
    <image value = '$photo'
           name='b'></image>
    <BrushLabels toName="b" name="paint"><Label value="Cat"/></BrushLabels></View>)";
  const BrushTool tool = find_brush_tool(xml);
  EXPECT_EQ(tool.name, "paint");
  EXPECT_EQ(tool.image_name, "b");
  EXPECT_EQ(tool.image_field, "photo");
  for (size_t length = 0; length < xml.find("toName=\"b\"") + 9; ++length) {
    EXPECT_THAT([&] { find_brush_tool(xml.substr(0, length)); }, Fails<Refusal>("<BrushLabels>"));
  }
}

TEST(LabelStudio, AcceptsOnlyAddressesOfItsOwnFiles) {
  const Settings settings = {.label_studio_url = "https://labels.test/studio"};
  EXPECT_EQ(address_of_image("/studio/data/upload/1/a b.jpg", settings),
            "https://labels.test/studio/data/upload/1/a%20b.jpg");
  EXPECT_EQ(
      address_of_image("/data/local-files/?d=a/b.png", {.label_studio_url = "http://l.test/"}),
      "http://l.test/data/local-files/?d=a/b.png");
  for (const char* other :
       {"https://other.test/studio/data/upload/a", "//other.test/studio/data/upload/a",
        "https://labels.test@other.test/studio/data/upload/a", "/studio/api/users",
        "/studio/data/upload/../../api", "/studio/data/upload/%2e%2e%2f%2e%2e%2fapi", "file:///a",
        ""}) {
    EXPECT_THAT([&] { address_of_image(other, settings); }, Fails<Refusal>("nothing else"))
        << other;
  }
  EXPECT_THAT([] { address_of_image("/data/upload/a", {}); }, Fails<Refusal>("LABEL_STUDIO_URL"));
}

}  // namespace
}  // namespace tapetum::server::label_studio
