#include <gmock/gmock.h>

#include "base/function_ref.h"
#include "media/base64.h"
#include "media/brush.h"
#include "media/clouds/cloud_files.h"
#include "media/decode.h"
#include "media/encode.h"
#include "media/polygons.h"
#include "media/rasterise.h"
#include "media/rle.h"
#include "support/dice.h"

namespace tapetum::test {
namespace {

void for_seeds(uint32_t usual, FunctionRef<void(Dice&)> check) {
  for (const uint32_t seed : seeds(usual)) {
    SCOPED_TRACE(testing::Message() << "TAPETUM_SEEDS=" << seed << "-" << seed);
    Dice dice(seed);
    EXPECT_NO_THROW(check(dice));
  }
}

Size any_size(Dice& dice, int longest) {
  const auto side = [&] { return static_cast<int>(dice.between(1, dice.one_in(4) ? 3 : longest)); };
  return {side(), side()};
}

/// Rectangles that flip what they cover make holes, islands and corners that touch; specks add
/// more.
Mask any_mask(Dice& dice, int longest) {
  Mask mask = Mask::blank(any_size(dice, longest));
  for (int64_t shapes = dice.between(0, 8); shapes > 0; --shapes) {
    const int64_t left = dice.between(0, mask.width - 1);
    const int64_t right = dice.between(left, mask.width - 1);
    const int64_t top = dice.between(0, mask.height - 1);
    for (int64_t y = dice.between(top, mask.height - 1); y >= top; --y) {
      for (int64_t x = left; x <= right; ++x) mask.row(y)[x] ^= 1;
    }
  }
  const int64_t rarity = dice.pick({1, 2, 5, 50, 1'000'000, 1'000'000});
  for (uint8_t& pixel : mask.pixels) pixel ^= dice.one_in(rarity) ? 1 : 0;
  return mask;
}

/// Label Studio's decoder, for runs of one value.
std::vector<uint8_t> decode_brush(const std::vector<uint8_t>& packed) {
  size_t position = 0;
  const auto read = [&](uint32_t bits) {
    uint32_t value = 0;
    for (; bits > 0; --bits, ++position)
      value = value << 1 | (packed.at(position / 8) >> (7 - position % 8) & 1);
    return value;
  };
  const uint32_t count = read(32);
  const uint32_t value_bits = read(5) + 1;
  const std::vector<uint32_t> length_bits = {read(4) + 1, read(4) + 1, read(4) + 1, read(4) + 1};
  std::vector<uint8_t> values;
  while (values.size() < count && read(1) == 1) {
    const uint32_t length = read(length_bits[read(2)]) + 1;
    values.insert(values.end(), length, static_cast<uint8_t>(read(value_bits)));
  }
  return values;
}

TEST(RoundTrips, Png) {
  for_seeds(50, [](Dice& dice) {
    Image image = Image::blank(any_size(dice, 90), dice.pick({1, 3, 4}));
    const int64_t run = dice.pick({1, 7, 5000});
    const std::string bytes = dice.bytes(image.pixels.size());
    Image expected = Image::blank(image.size());
    for (size_t pixel = 0; pixel < expected.pixels.size() / 3; ++pixel) {
      uint8_t* const samples = &image.pixels[pixel * image.channels];
      for (int i = 0; i < image.channels; ++i)
        samples[i] = i == 3 ? 255 : bytes[pixel / run * image.channels + i];
      for (int i = 0; i < 3; ++i) expected.pixels[3 * pixel + i] = samples[i % image.channels];
    }
    EXPECT_TRUE(decode_image(encode_image(image, ImageFormat::kPng), "it") == expected);
  });
}

TEST(RoundTrips, Rle) {
  for_seeds(100, [](Dice& dice) {
    const Mask mask = any_mask(dice, 150);
    const std::vector<uint32_t> counts = encode_rle(mask);
    EXPECT_EQ(encode_rle(CompactMask::of(mask)), counts);
    EXPECT_TRUE(decode_rle(decompress_rle(compress_rle(counts)), mask.size()) == mask);
  });
}

TEST(RoundTrips, Polygons) {
  for_seeds(100, [](Dice& dice) {
    const Mask mask = any_mask(dice, 30);
    std::vector<Mask> pieces;
    for (const std::vector<int>& flat : coco_polygons(mask))
      pieces.push_back(
          rasterise_polygon(std::vector<double>(flat.begin(), flat.end()), mask.size()));
    EXPECT_TRUE(unite(pieces, mask.size()) == mask);
  });
}

TEST(RoundTrips, Brush) {
  for_seeds(30, [](Dice& dice) {
    const Mask mask = any_mask(dice, 250);
    std::vector<uint8_t> expected;
    for (const uint8_t pixel : mask.pixels) expected.insert(expected.end(), 4, pixel * 255);
    EXPECT_TRUE(decode_brush(encode_brush(mask)) == expected);
  });
}

TEST(RoundTrips, Base64) {
  for_seeds(200, [](Dice& dice) {
    const std::string bytes = dice.bytes(dice.between(0, 200));
    std::string text = encode_base64(bytes);
    EXPECT_EQ(decode_base64(text), bytes);
    // As a URL carries it, and as a mail program wraps it.
    std::erase(text, '=');
    std::replace(text.begin(), text.end(), '+', '-');
    std::replace(text.begin(), text.end(), '/', '_');
    EXPECT_EQ(decode_base64(text.insert(dice.between(0, std::ssize(text)), "\r\n")), bytes);
  });
}

TEST(RoundTrips, PcdAndPly) {
  for_seeds(100, [](Dice& dice) {
    const int64_t count = dice.one_in(10) ? 0 : dice.between(1, 300);
    const std::vector<std::string> names = {"x", "y", "z", "intensity", "label", "ring"};
    const std::vector members = {&CloudPoint::x, &CloudPoint::y, &CloudPoint::z,
                                 &CloudPoint::intensity};
    std::vector<CloudColumn> columns;
    std::vector<CloudPoint> expected(count);
    for (const int64_t field : dice.permutation(dice.between(3, 6))) {
      const DType dtype = dice.pick({DType::kFloat32, DType::kFloat64, DType::kInt8, DType::kUInt8,
                                     DType::kInt16, DType::kUInt16, DType::kInt32, DType::kUInt32});
      const float reach = dice.pick({100.0F, 1e5F, 5e9F});
      columns.push_back({names[field], dice.floats({count}, -reach, reach).cast(dtype)});
      const std::vector<float> values = columns.back().values.to_vector<float>();
      for (int64_t i = 0; field < 4 && i < count; ++i) expected[i].*members[field] = values[i];
    }
    EXPECT_TRUE(decode_pcd(encode_pcd(columns)).points == expected);
    EXPECT_TRUE(decode_ply(encode_ply(columns)).points == expected);
  });
}

}  // namespace
}  // namespace tapetum::test
