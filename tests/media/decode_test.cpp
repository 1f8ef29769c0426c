#include "media/decode.h"

#include <tiff.h>

#include <random>

#include "image_files.h"
#include "media/encode.h"
#include "media/orientation.h"
#include "pictures.h"
#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

using namespace std::string_literals;

constexpr Rgb kRed = {255, 0, 0};
constexpr Rgb kBlue = {0, 0, 255};
constexpr Rgb kPink = {255, 127, 127};
constexpr int kWebpAnimated = 0x02;
constexpr int kWebpExif = 0x08;
constexpr int kWebpAlpha = 0x10;

Image decode(const std::string& bytes) { return decode_image(bytes, "the file"); }
ImageInfo probe(const std::string& bytes) { return probe_image(bytes, "the file"); }

void expect_refused(const std::string& bytes, const std::string& words) {
  EXPECT_THAT([&] { decode(bytes); }, Fails<InputError>(words));
}

std::optional<Image> try_decode(const std::string& bytes) {
  try {
    return decode(bytes);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::vector<std::string> rows_of(const Image& image) {
  std::vector<std::string> rows(image.height);
  for (int y = 0; y < image.height; ++y) rows[y].assign(image.row(y), image.row(y + 1));
  return rows;
}

/// Follows EXIF's table of the sides on which the stored first row and first column are seen.
Image seen_as(const Image& stored, int orientation) {
  const int width = stored.width;
  const int height = stored.height;
  Image seen = Image::blank(orientation >= 5 ? Size{height, width} : stored.size());
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const int back_x = width - 1 - x;
      const int back_y = height - 1 - y;
      const std::pair<int, int> places[] = {{x, y}, {back_x, y}, {back_x, back_y}, {x, back_y},
                                            {y, x}, {back_y, x}, {back_y, back_x}, {y, back_x}};
      const auto [seen_x, seen_y] = places[orientation - 1];
      std::copy_n(stored.row(y) + 3 * x, 3, seen.row(seen_y) + 3 * seen_x);
    }
  }
  return seen;
}

TEST(Orientation, JpegWithAnOffCentreObjectComesUpright) {
  Image stored = Image::blank({64, 32});
  for (int y = 0; y < 8; ++y) std::fill_n(stored.row(y) + 3 * 8, 3 * 8, 255);
  for (int tag = 1; tag <= 8; ++tag) {
    for (const auto order : {std::endian::little, std::endian::big}) {
      const std::string exif = std::string(kExifPrefix) + exif_block(tag, order);
      const std::string file = with_app1(with_app1(jpeg_file(stored), exif), "XMP comes first");
      EXPECT_TRUE(alike(decode(file), seen_as(stored, tag), 1)) << tag;
      EXPECT_EQ(probe(file).orientation, tag);
      EXPECT_EQ(probe(file).stored_size, (Size{64, 32}));
      EXPECT_EQ(probe(file).upright_size(), (tag >= 5 ? Size{32, 64} : Size{64, 32}));
    }
  }
}

TEST(Orientation, AppliesToPngWebpAndTiff) {
  const Image stored = noise({67, 3});
  for (int tag = 1; tag <= 8; ++tag) {
    const std::string chunk = png_chunk("eXIf", exif_block(tag));
    const std::string webp = lossless_webp_chunk(stored) + riff_chunk("EXIF", exif_block(tag));
    for (const std::string& file :
         {png_file({67, 3}, rows_of(stored), chunk), png_file({67, 3}, rows_of(stored), "", chunk),
          extended_webp_file(stored.size(), kWebpExif, webp),
          tiff_file(stored, {.orientation = tag})}) {
      EXPECT_TRUE(alike(decode(file), seen_as(stored, tag))) << name_of(probe(file).format) << tag;
    }
  }
}

TEST(Orientation, TurnsImagesOfSeveralBlocks) {
  const Image stored = noise({131, 70});
  for (int tag = 1; tag <= 8; ++tag)
    EXPECT_TRUE(alike(turn_upright(stored, tag), seen_as(stored, tag)));
}

TEST(Orientation, SenselessOrCutExifMeansUpright) {
  EXPECT_EQ(exif_orientation(exif_block(0)), 1);
  EXPECT_EQ(exif_orientation(exif_block(9)), 1);
  const std::string block = exif_block(6);
  for (size_t length = 0; length < block.size() - 4; ++length) {
    EXPECT_EQ(exif_orientation(block.substr(0, length)), 1) << length;
  }
}

TEST(Jpeg, EveryCodingGivesTheSamePixels) {
  const Image image = gradient({45, 30});
  const Image baseline = decode(jpeg_file(image));
  EXPECT_TRUE(alike(baseline, image, 5));
  EXPECT_TRUE(alike(decode(jpeg_file(image, {.progressive = true})), baseline));
  EXPECT_TRUE(alike(decode(jpeg_file(image, {.arithmetic = true})), baseline));
}

TEST(Jpeg, InkIsInvertedWhereAdobesMarkerSaysSo) {
  const Image samples{1, 1, 4, {200, 100, 0, 204}};
  EXPECT_TRUE(alike(decode(jpeg_file(samples)), row_of({{160, 80, 0}}), 1));
  EXPECT_TRUE(alike(decode(jpeg_file(samples, {.ycck = true})), row_of({{160, 80, 0}}), 1));
  EXPECT_TRUE(
      alike(decode(jpeg_file(samples, {.adobe_marker = false})), row_of({{11, 31, 51}}), 1));
  EXPECT_EQ(probe(jpeg_file(samples, {.ycck = true})).colour_model, "YCCK");
}

TEST(Jpeg, ToleratesFaultsThatLoseNoPixels) {
  const std::string file = jpeg_file(noise({24, 24}));
  const Image expected = decode(file);
  EXPECT_TRUE(alike(decode(file + "a motion photo's video"), expected));
  EXPECT_TRUE(alike(decode(std::string(file).insert(file.find("\xff\xdb"), "stray")), expected));
  EXPECT_TRUE(alike(decode(file.substr(0, file.size() - 2)), expected));
}

TEST(Jpeg, RefusesAShortScanThatStillHasItsEndMarker) {
  const std::string file = jpeg_file(noise({48, 48}));
  expect_refused(file.substr(0, file.size() / 2) + "\xff\xd9", "JPEG data is damaged");
}

TEST(Jpeg, NamesVarietiesThatItCannotRead) {
  const std::string file = jpeg_file(noise({8, 8}));
  const size_t frame = file.find("\xff\xc0");
  expect_refused(std::string(file).replace(frame + 4, 1, "\x0c"), "12-bit");
}

TEST(Png, ReadsGreyOfEveryDepth) {
  const Image expected = row_of({kWhite, kBlack});
  EXPECT_TRUE(alike(decode(png_file({2, 1, 1, 0}, {"\x80"})), expected));
  EXPECT_TRUE(alike(decode(png_file({2, 1, 4, 0}, {"\xf0"})), expected));
  const std::string deep = png_file({2, 1, 16, 0}, {"\x80\x11\x01\xff"});
  EXPECT_TRUE(alike(decode(deep), row_of({{128, 128, 128}, {1, 1, 1}})));
  EXPECT_EQ(probe(deep).bit_depth, 16);
  EXPECT_EQ(probe(deep).colour_model, "grey");
  EXPECT_FALSE(probe(deep).has_alpha);
}

TEST(Png, ReadsInterlacedPasses) {
  const Image image = decode(png_file({2, 2, 8, 0, true}, {"\x01", "\x02", "\x03\x04"}));
  EXPECT_TRUE(alike(image, {2, 2, 3, {1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4}}));
}

TEST(Alpha, HiddenColoursNeverShow) {
  const Image rgba{3, 1, 4, {0, 0, 255, 255, 255, 0, 0, 128, 9, 99, 9, 0}};
  const Image premultiplied{3, 1, 4, {0, 0, 255, 255, 128, 0, 0, 128, 0, 0, 0, 0}};
  const std::string palette =
      png_chunk("PLTE", "\0\0\xff\xff\0\0\x09\x63\x09"s) + png_chunk("tRNS", "\xff\x80\0"s);
  const std::string masks =
      field(0xff, 4) + field(0xff00, 4) + field(0xff0000, 4) + field(0xff000000, 4);
  for (const std::string& file :
       {encode_image(rgba, ImageFormat::kPng), png_file({3, 1, 2, 3}, {"\x18"}, palette),
        riff_chunk("RIFF", "WEBP" + lossless_webp_chunk(rgba)),
        tiff_file(rgba, {.extra_sample = EXTRASAMPLE_UNASSALPHA}),
        tiff_file(rgba, {.bits = 16, .extra_sample = EXTRASAMPLE_UNASSALPHA, .planar = true}),
        tiff_file(premultiplied, {.extra_sample = EXTRASAMPLE_ASSOCALPHA}),
        bmp_file({3, 1, 32, 3, 124}, masks, rows_of(rgba)[0])}) {
    EXPECT_TRUE(alike(decode(file), row_of({kBlue, kPink, kWhite}))) << name_of(probe(file).format);
    EXPECT_TRUE(probe(file).has_alpha);
  }
}

TEST(Alpha, AppliesToGreyAndToAKeyColour) {
  const Image grey{2, 1, 2, {0, 255, 9, 0}};
  for (const std::string& file : {png_file({2, 1, 8, 4}, rows_of(grey)),
                                  png_file({2, 1, 8, 0}, {"\0\x09"s}, png_chunk("tRNS", "\0\x09"s)),
                                  tiff_file(grey, {.photometric = PHOTOMETRIC_MINISBLACK,
                                                  .extra_sample = EXTRASAMPLE_UNASSALPHA})}) {
    EXPECT_TRUE(alike(decode(file), row_of({kBlack, kWhite})));
  }
}

TEST(Webp, GivesAnAnimationsFirstFrameOnItsCanvas) {
  const auto frame = [](int half_x, const Rgb& colour) {
    return riff_chunk("ANMF", field(half_x, 6) + field(0, 6) + field(100, 4) +
                                  lossless_webp_chunk(row_of({colour})));
  };
  const std::string chunks = riff_chunk("ANIM", field(0, 6)) + frame(1, kRed) + frame(0, kBlue);
  const std::string file = extended_webp_file({3, 1}, kWebpAnimated | kWebpAlpha, chunks);
  EXPECT_TRUE(alike(decode(file), row_of({kWhite, kWhite, kRed})));
}

TEST(Tiff, EveryLayoutGivesTheSamePixels) {
  const Image image = noise({37, 21});
  for (const bool tiled : {false, true}) {
    for (const bool planar : {false, true}) {
      for (const int bits : {8, 16}) {
        for (const char* mode : {"wl", "wb", "w8"}) {
          const TiffOptions options = {.bits = bits,
                                       .compression = COMPRESSION_LZW,
                                       .tiled = tiled,
                                       .planar = planar,
                                       .mode = mode};
          EXPECT_TRUE(alike(decode(tiff_file(image, options)), image))
              << tiled << planar << bits << mode;
        }
      }
    }
  }
}

TEST(Tiff, ReadsInkAndInvertedGrey) {
  const std::string ink =
      tiff_file({1, 1, 4, {55, 155, 255, 51}}, {.photometric = PHOTOMETRIC_SEPARATED});
  EXPECT_TRUE(alike(decode(ink), row_of({{160, 80, 0}})));
  EXPECT_EQ(probe(ink).colour_model, "CMYK");
  const std::string grey = tiff_file({1, 1, 1, {55}}, {.photometric = PHOTOMETRIC_MINISWHITE});
  EXPECT_TRUE(alike(decode(grey), row_of({{200, 200, 200}})));
}

TEST(Tiff, TurnsAPaletteImageOnlyOnce) {
  const Image indices = noise({37, 21}, 1);
  Image stored{37, 21};
  for (const uint8_t i : indices.pixels)
    stored.pixels.insert(stored.pixels.end(), {i, static_cast<uint8_t>(255 - i), 7});
  for (int tag = 1; tag <= 8; ++tag) {
    const TiffOptions options = {
        .photometric = PHOTOMETRIC_PALETTE, .orientation = tag, .tiled = tag % 2 == 0};
    EXPECT_TRUE(alike(decode(tiff_file(indices, options)), seen_as(stored, tag))) << tag;
  }
}

TEST(Tiff, RefusesWhatItWouldShowWrongly) {
  expect_refused(tiff_file(noise({4, 4}), {.bits = 16, .sample_format = SAMPLEFORMAT_IEEEFP}),
                 "floating-point");
  expect_refused(tiff_file(noise({4, 4}), {.subfile_type = FILETYPE_REDUCEDIMAGE}), "raw file");
}

std::string red_and_blue_palette() { return field(0xff0000, 4) + field(0x0000ff, 4); }

TEST(Bmp, ReadsEveryDepth) {
  const std::string palette = red_and_blue_palette();
  const std::string masks = field(0xf800, 4) + field(0x07e0, 4) + field(0x001f, 4);
  for (const std::string& file :
       {bmp_file({2, 1, 1}, palette, field(0x40, 4)), bmp_file({2, 1, 4}, palette, field(0x01, 4)),
        bmp_file({2, 1, 8}, palette, field(0x0100, 4)),
        bmp_file({2, 1, 8, 0, 12}, field(0xff0000, 3) + field(0xff, 3), field(0x0100, 4)),
        bmp_file({2, 1, 16}, "", field(0x7c00, 2) + field(0x1f, 2)),
        bmp_file({2, 1, 16, 3}, masks, field(0xf800, 2) + field(0x1f, 2)),
        bmp_file({2, 1, 24}, "", field(0xff0000, 3) + field(0xff, 5)),
        bmp_file({2, 1, 32}, "", palette)}) {
    EXPECT_TRUE(alike(decode(file), row_of({kRed, kBlue}))) << +file[28] << " bits";
  }
}

TEST(Bmp, RowsRunUpwardsUnlessTheHeightIsNegative) {
  EXPECT_EQ(pixel_at(decode(bmp_file({1, 2}, "", red_and_blue_palette())), 0, 0), kBlue);
  EXPECT_EQ(pixel_at(decode(bmp_file({1, -2}, "", red_and_blue_palette())), 0, 0), kRed);
}

TEST(Bmp, AlphaThatIsAllZeroIsNotMeant) {
  const std::string masks =
      red_and_blue_palette().insert(4, field(0xff00, 4)) + field(0xff000000, 4);
  EXPECT_TRUE(alike(decode(bmp_file({1, 1, 32, 3, 108}, masks, field(0xff, 4))), row_of({kBlue})));
}

std::string run_length_bmp() {
  // Two blue, then red, blue and red spelled out; a new row; skip three; one blue; the end.
  return bmp_file({5, 2, 8, 1}, red_and_blue_palette(), "\2\1\0\3\0\1\0\0\0\0\0\2\3\0\1\1\0\1"s);
}

TEST(Bmp, ReadsRuns) {
  Image expected = row_of({kRed, kRed, kRed, kBlue, kRed, kBlue, kBlue, kRed, kBlue, kRed});
  expected.width = 5;
  expected.height = 2;
  EXPECT_TRUE(alike(decode(run_length_bmp()), expected));
  const std::string nibbles =
      bmp_file({6, 1, 4, 2}, red_and_blue_palette(), "\3\x10\0\3\x11\0\0\1"s);
  EXPECT_TRUE(alike(decode(nibbles), row_of({kBlue, kRed, kBlue, kBlue, kBlue, kRed})));
}

std::vector<std::string> files_of_every_kind() {
  const Image image = noise({12, 10});
  return {jpeg_file(image),
          jpeg_file(image, {.progressive = true}),
          jpeg_file(image, {.arithmetic = true}),
          encode_image(image, ImageFormat::kPng),
          encode_image(noise({12, 10}, 4), ImageFormat::kWebp),
          riff_chunk("RIFF", "WEBP" + lossless_webp_chunk(image)),
          tiff_file(image, {.compression = COMPRESSION_LZW, .orientation = 6}),
          tiff_file(noise({12, 10}, 1), {.photometric = PHOTOMETRIC_PALETTE, .tiled = true}),
          bmp_file({4, 3}, "", std::string(36, 'x')),
          run_length_bmp()};
}

TEST(Damage, AFileCutAnywhereIsRefusedOrLosesNothingAndNothingIsPrinted) {
  testing::internal::CaptureStderr();
  for (const std::string& file : files_of_every_kind()) {
    const Image whole = decode(file);
    for (size_t length = 0; length < file.size(); ++length) {
      const std::optional<Image> cut = try_decode(file.substr(0, length));
      if (!cut || *cut == whole) continue;
      ADD_FAILURE() << name_of(probe(file).format) << " cut to " << length << " of " << file.size();
      break;
    }
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(Damage, AChangedByteGivesAWholeImageOrAnInputError) {
  std::mt19937 random(1);
  testing::internal::CaptureStderr();
  for (const std::string& file : files_of_every_kind()) {
    for (int trial = 0; trial < 100; ++trial) {
      std::string changed = file;
      changed[random() % file.size()] ^= 1 << random() % 8;
      if (const std::optional<Image> image = try_decode(changed)) {
        EXPECT_NO_THROW(validate_rgb(*image));
      }
    }
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(Limits, EnormousSizesAreRefusedFromTheHeader) {
  for (const int side : {60'000, 65'535}) {
    std::string jpeg = jpeg_file(noise({8, 8}));
    const std::string sides = field(side, 2, std::endian::big) + field(side, 2, std::endian::big);
    jpeg.replace(jpeg.find("\xff\xc0") + 5, 4, sides);
    std::string tiff = tiff_file(noise({4, 4}));
    for (const int tag : {TIFFTAG_IMAGEWIDTH, TIFFTAG_IMAGELENGTH, TIFFTAG_ROWSPERSTRIP}) {
      tiff.replace(tiff.find(field(tag, 2) + field(TIFF_SHORT, 2) + field(1, 4)) + 8, 2,
                   field(side, 2));
    }
    const std::string frame =
        riff_chunk("ANMF", std::string(16, '\0') + lossless_webp_chunk(noise({1, 1})));
    const std::string webp =
        extended_webp_file({side, side}, kWebpAnimated, riff_chunk("ANIM", field(0, 6)) + frame);
    for (const std::string& file :
         {jpeg, tiff, webp, png_file({side, side}, {}), bmp_file({side, -side}, "", "")}) {
      EXPECT_THAT([&] { probe(file); }, Fails<InputError>("past the limit of 250 megapixels"));
      expect_refused(file, fmt::format("{0}x{0} pixels", side));
    }
  }
  expect_refused(png_file({0x7fffffff, 1}, {}), "past the limit");
  expect_refused(bmp_file({-1, 1}, "", ""), "holds no pixels");
}

TEST(Limits, AProbeNeedsNoPixels) {
  const std::string file = png_file({15'000, 15'000}, {});
  EXPECT_EQ(probe(file).stored_size, (Size{15'000, 15'000}));
  expect_refused(file, "PNG data is damaged");
}

TEST(Limits, AnEnormousFileIsRefused) {
  const TempFolder folder;
  const auto path = folder.write("huge.png", png_file({}, {"rgb"}));
  std::filesystem::resize_file(path, kMostImageFileBytes + 1);
  EXPECT_THAT([&] { read_image(path); }, Fails<InputError>("larger than the limit of 1"));
}

TEST(Formats, OthersAreRefusedByName) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "it is empty"},
      {"\0\0\0\x18"s + "ftypheic\0\0\0\0mif1heic"s, "a HEIC image"},
      {"\0\0\0\x18"s + "ftypmif1\0\0\0\0mif1avif"s, "an AVIF image"},
      {"GIF89a", "a GIF image"},
      {"\xff\x0a", "a JPEG XL image"},
      {"\0\0\0\x0cJXL \r\n\x87\n"s, "a JPEG XL image"},
      {"%PDF-1.7", "a PDF document"},
      {"\xef\xbb\xbf<?xml version='1.0'?>\n<svg>", "an SVG drawing"},
      {"\n<!DOCTYPE HTML><svg>", "an HTML page"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {"BMW is a maker of cars", "not a JPEG, PNG, WebP, TIFF or BMP image"}};
  for (const auto& [bytes, words] : cases) expect_refused(bytes, words);
  EXPECT_TRUE(looks_like_image("GIF89a"));
  EXPECT_FALSE(looks_like_image("{}"));
}

TEST(Files, AreKnownByContentAndNamedInErrors) {
  const TempFolder folder;
  const Image image = noise({5, 4});
  const auto path = folder.write("really-a-png.JPG", encode_image(image, ImageFormat::kPng));
  EXPECT_TRUE(alike(read_image(path), image));
  EXPECT_EQ(probe_image_file(path).format, ImageFormat::kPng);
  EXPECT_THAT([&] { read_image(folder.write("a.jpg", "")); },
              Fails<InputError>("a.jpg': it is empty"));
  EXPECT_THAT([&] { read_image(folder / "b.jpg"); }, Fails<InputError>("b.jpg': No such file"));
  EXPECT_THAT([&] { read_image(folder.path()); }, Fails<InputError>("Is a directory"));
}

}  // namespace
}  // namespace tapetum::test
