#include "pictures.h"

#include <algorithm>
#include <random>

namespace tapetum::test {

Image noise(Size size, int channels) {
  std::mt19937 random(size.width * 31 + size.height);
  Image image = Image::blank(size, channels);
  for (uint8_t& sample : image.pixels) sample = random();
  return image;
}

Image gradient(Size size) {
  Image image = Image::blank(size);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      uint8_t* pixel = image.row(y) + 3 * x;
      pixel[0] = 40 + 160 * x / size.width;
      pixel[1] = 60 + 120 * y / size.height;
      pixel[2] = 90;
    }
  }
  return image;
}

Image row_of(const std::vector<Rgb>& colours) {
  Image image{static_cast<int>(colours.size()), 1};
  for (const Rgb& colour : colours)
    image.pixels.insert(image.pixels.end(), colour.begin(), colour.end());
  return image;
}

Rgb pixel_at(const Image& image, int x, int y) {
  const uint8_t* pixel = image.row(y) + x * image.channels;
  return {pixel[0], pixel[1], pixel[2]};
}

testing::AssertionResult alike(const Image& actual, const Image& expected, int tolerance) {
  if (actual.size() != expected.size() || actual.pixels.size() != expected.pixels.size()) {
    return testing::AssertionFailure()
           << "the image is " << actual.width << "x" << actual.height << "x" << actual.channels;
  }
  for (size_t i = 0; i < actual.pixels.size(); ++i) {
    if (std::abs(actual.pixels[i] - expected.pixels[i]) <= tolerance) continue;
    return testing::AssertionFailure()
           << "sample " << i << " is " << +actual.pixels[i] << ", not " << +expected.pixels[i];
  }
  return testing::AssertionSuccess();
}

Mask mask_of(const std::vector<std::string>& rows) {
  Mask mask{static_cast<int>(rows[0].size()), static_cast<int>(rows.size())};
  for (const std::string& row : rows) {
    for (const char pixel : row) mask.pixels.push_back(pixel == '#' ? 1 : 0);
  }
  return mask;
}

Mask random_mask(Size size, double density) {
  Mask mask{size.width, size.height, noise(size, 1).pixels};
  for (uint8_t& pixel : mask.pixels) pixel = pixel < density * 256 ? 1 : 0;
  return mask;
}

std::string field(int64_t value, int length, std::endian order) {
  std::string bytes;
  for (int i = 0; i < length; ++i) bytes.push_back(static_cast<char>(value >> (8 * i)));
  if (order == std::endian::big) std::reverse(bytes.begin(), bytes.end());
  return bytes;
}

std::string exif_block(int orientation, std::endian order) {
  const auto entry = [&](int tag, int value) {
    return field(tag, 2, order) + field(3, 2, order) + field(1, 4, order) + field(value, 2, order) +
           field(0, 2);
  };
  return (order == std::endian::big ? "MM" : "II") + field(42, 2, order) + field(8, 4, order) +
         field(2, 2, order) + entry(0x0100, 7) + entry(0x0112, orientation) + field(0, 4);
}

}  // namespace tapetum::test
