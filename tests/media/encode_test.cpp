#include "media/encode.h"

#include "media/base64.h"
#include "media/decode.h"
#include "pictures.h"
#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

Image round_trip(const Image& image, ImageFormat format) {
  return decode_image(encode_image(image, format), "the file");
}

TEST(Encode, PngIsExactAndTheOthersAreClose) {
  EXPECT_TRUE(alike(round_trip(noise({200, 150}), ImageFormat::kPng), noise({200, 150})));
  const Image image = gradient({64, 48});
  EXPECT_TRUE(alike(round_trip(image, ImageFormat::kJpeg), image, 4));
  EXPECT_TRUE(alike(round_trip(image, ImageFormat::kWebp), image, 8));
}

TEST(Encode, AJpegMayOutgrowItsFirstBuffer) {
  const std::string file = encode_image(noise({300, 300}), ImageFormat::kJpeg);
  EXPECT_GT(file.size(), 128 << 10);
  EXPECT_TRUE(file.ends_with("\xff\xd9"));
  EXPECT_EQ(decode_image(file, "the file").size(), (Size{300, 300}));
}

TEST(Encode, GreyGoesIntoEveryFormat) {
  for (const auto format : {ImageFormat::kPng, ImageFormat::kJpeg, ImageFormat::kWebp}) {
    EXPECT_TRUE(alike(round_trip({1, 1, 1, {90}}, format), row_of({{90, 90, 90}}), 2));
  }
}

TEST(Encode, RefusesWhatAFormatCannotHold) {
  EXPECT_THAT(
      [] {
        encode_image(noise({2, 2}, 4), ImageFormat::kJpeg);
      },
      Fails<InputError>("transparency"));
  EXPECT_THAT(
      [] {
        encode_image(noise({16'384, 1}), ImageFormat::kWebp);
      },
      Fails<InputError>("at most 16383"));
  EXPECT_THAT(
      [] {
        encode_image(noise({2, 2}), ImageFormat::kBmp);
      },
      Fails<InputError>("does not write BMP"));
  EXPECT_THAT(
      [] {
        encode_image({2, 2, 3, {0}}, ImageFormat::kPng);
      },
      Fails<InputError>("takes 12 bytes, not 1"));
}

TEST(Encode, TheExtensionChoosesTheFormat) {
  const TempFolder folder;
  write_image(folder / "a.JPEG", noise({2, 2}));
  EXPECT_EQ(probe_image_file(folder / "a.JPEG").format, ImageFormat::kJpeg);
  EXPECT_EQ(output_format("a.b.Png"), ImageFormat::kPng);
  EXPECT_EQ(output_format("a.webp"), ImageFormat::kWebp);
  EXPECT_THAT([&] { write_image(folder / "b.gif", noise({2, 2})); }, Fails<InputError>(".png"));
  EXPECT_THAT(folder.names(), testing::ElementsAre("a.JPEG"));
}

TEST(Base64, MatchesRfc4648) {
  const std::pair<std::string, std::string> cases[] = {
      {"", ""},        {"f", "Zg=="},          {"fo", "Zm8="},
      {"foo", "Zm9v"}, {"foobar", "Zm9vYmFy"}, {"\xfb\xff", "+/8="}};
  for (const auto& [bytes, text] : cases) {
    EXPECT_EQ(encode_base64(bytes), text);
    EXPECT_EQ(decode_base64(text), bytes);
  }
}

TEST(Base64, TakesLooseTextButNotBrokenText) {
  EXPECT_EQ(decode_base64(" Zm9v\r\n-_8\n"), "foo\xfb\xff");
  EXPECT_THAT([] { decode_base64("Zg==Zg=="); }, Fails<InputError>("character 3"));
  EXPECT_THAT([] { decode_base64("Zm9vY"); }, Fails<InputError>("cut short"));
}

}  // namespace
}  // namespace tapetum::test
