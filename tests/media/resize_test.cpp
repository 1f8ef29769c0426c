#include "media/resize.h"

#include <hwy/targets.h>

#include <cmath>

#include "media/mask_logits.h"
#include "media/normalise.h"
#include "pictures.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace tapetum::test {
namespace {

/// One axis of a triangle filter in floating point, with the axes exchanged in its result.
Image resize_rows_and_transpose(const Image& image, int width) {
  Image result = Image::blank({image.height, width}, image.channels);
  const double scale = static_cast<double>(image.width) / width;
  for (size_t i = 0; i < result.pixels.size(); ++i) {
    const size_t pixel = i / image.channels;
    const size_t x = pixel / image.height;
    const uint8_t* samples = image.row(pixel % image.height) + i % image.channels;
    double sum = 0;
    double total = 0;
    for (int from = 0; from < image.width; ++from) {
      const double distance = std::abs(from + 0.5 - (x + 0.5) * scale) / std::max(scale, 1.0);
      const double weight = std::max(1 - distance, 0.0);
      sum += weight * samples[from * image.channels];
      total += weight;
    }
    result.pixels[i] = std::lround(sum / total);
  }
  return result;
}

TEST(Resize, GivesPillowsValues) {
  const Image image{4, 1, 1, {0, 100, 255, 30}};
  EXPECT_THAT(resize(image, {2, 1}, Workers()).pixels, testing::ElementsAre(79, 136));
  EXPECT_THAT(resize(image, {7, 1}, Workers()).pixels,
              testing::ElementsAre(0, 36, 93, 178, 239, 110, 30));
}

TEST(Resize, FollowsATriangleFilterAlikeOnEveryInstructionSet) {
  for (const int channels : {1, 3, 4}) {
    for (const Size from : {Size{1, 1}, Size{3, 2}, Size{41, 37}}) {
      for (const Size to : {Size{1, 1}, Size{41, 9}, Size{7, 37}, Size{50, 45}}) {
        const Image image = noise(from, channels);
        const Image best = resize(image, to, Workers(3));
        const Image turned = resize_rows_and_transpose(image, to.width);
        // A sum that ends in one half may round either way, in each of the two passes.
        EXPECT_TRUE(alike(best, resize_rows_and_transpose(turned, to.height), 2));
        for (const auto target : hwy::SupportedAndGeneratedTargets()) {
          hwy::SetSupportedTargetsForTest(target);
          EXPECT_TRUE(alike(resize(image, to, Workers(1)), best)) << hwy::TargetName(target);
        }
        hwy::SetSupportedTargetsForTest(0);
      }
    }
  }
}

TEST(Resize, RefusesAnEmptySize) {
  EXPECT_THAT([] { resize(noise({2, 2}), {0, 5}, Workers()); }, Fails<InputError>("0x5"));
}

TEST(Normalise, PadsWithZerosAfterNormalising) {
  const Normalisation normalisation = {{0.5F, 0, 1}, {0.5F, 2, 0.25F}};
  const Tensor tensor = normalise(row_of({{0, 255, 51}}), normalisation, {2, 2}, Workers());
  const std::vector<float> expected = {-1, 0.5F, -3.2F, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  EXPECT_TRUE(close(tensor, Tensor::from({1, 2, 2, 3}, expected), 1e-6));
  EXPECT_THAT([] { normalise(noise({3, 1}), {}, {2, 2}, Workers()); }, Fails<InputError>("padded"));
  EXPECT_THAT([] { normalise(noise({1, 1}, 4), {}, {2, 2}, Workers()); }, Fails<InputError>("RGB"));
}

struct Plane {
  Size size;
  std::vector<float> values;
};

/// Resizes the top left `crop` of a plane.
Plane bilinear(const Plane& plane, Size crop, Size size) {
  const auto at = [&](int x, int y) {
    return plane
        .values[std::min(y, crop.height - 1) * plane.size.width + std::min(x, crop.width - 1)];
  };
  Plane result{size};
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      const double u = std::max((x + 0.5) * crop.width / size.width - 0.5, 0.0);
      const double v = std::max((y + 0.5) * crop.height / size.height - 0.5, 0.0);
      const auto across = [&](int row) {
        return std::lerp(at(u, row), at(u + 1, row), std::fmod(u, 1));
      };
      result.values.push_back(std::lerp(across(v), across(v + 1), std::fmod(v, 1)));
    }
  }
  return result;
}

/// Has room for tiles wholly inside and outside, with a rough edge between them.
Plane rough_slope(Size size) {
  Plane plane{size, random_tensor({size.height, size.width}, 4).to_vector<float>()};
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) plane.values[y * size.width + x] += x + y - 24;
  }
  return plane;
}

void expect_signs(const Mask& mask, const Plane& expected) {
  ASSERT_EQ(mask.size(), expected.size);
  for (size_t i = 0; i < mask.pixels.size(); ++i) {
    if (std::abs(expected.values[i]) < 1e-5) continue;
    ASSERT_EQ(mask.pixels[i], expected.values[i] > 0 ? 1 : 0) << "pixel " << i;
  }
}

TEST(MaskLogits, EqualOneResizeOrTwoWithACropBetween) {
  const Plane logits = rough_slope({32, 28});
  const Size input = {128, 112};
  const Plane upsampled = bilinear(logits, logits.size, input);
  for (const Size image : {Size{1, 1}, Size{9, 5}, Size{96, 64}, Size{40, 200}, Size{301, 259}}) {
    expect_signs(mask_from_logits(logits.values, {logits.size, image}, Workers(3)).dense(),
                 bilinear(logits, logits.size, image));
    for (const Size content : {Size{128, 85}, Size{23, 112}, Size{128, 1}}) {
      expect_signs(
          mask_from_logits(logits.values, {logits.size, image, input, content}, Workers(3)).dense(),
          bilinear(upsampled, content, image));
    }
  }
}

TEST(MaskLogits, ZeroAndNanAreBackground) {
  for (const float logit : {0.0F, NAN}) {
    EXPECT_EQ(area(mask_from_logits(std::vector{logit}, {{1, 1}, {5, 5}}, Workers())), 0);
  }
}

TEST(MaskLogits, RefuseAGeometryThatDoesNotFit) {
  const std::vector<float> logits(4);
  EXPECT_THAT(
      [&] {
        mask_from_logits(logits, {{3, 2}, {5, 5}}, Workers());
      },
      Fails<InputError>("plane of 3x2"));
  EXPECT_THAT(
      [&] {
        mask_from_logits(logits, {{2, 2}, {5, 5}, {8, 8}, {9, 8}}, Workers());
      },
      Fails<InputError>("does not fit"));
}

}  // namespace
}  // namespace tapetum::test
