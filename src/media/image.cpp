#include "media/image.h"

#include <sys/mman.h>

#include <memory>

#include "base/error.h"

namespace tapetum {
namespace {

/// Faulting in a photo's memory 4 KiB at a time is a large part of the time to decode it.
void prefer_huge_pages(void* data, size_t length) {
  constexpr size_t kHugePage = size_t{2} << 20;
  if (std::align(kHugePage, kHugePage, data, length) == nullptr) return;
  madvise(data, length / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace

Image Image::reserved(Size size, int channels) {
  checked_size(size.width, size.height);
  Image image{size.width, size.height, channels};
  image.pixels.reserve(image.row_bytes() * size.height);
  prefer_huge_pages(image.pixels.data(), image.pixels.capacity());
  return image;
}

Image Image::blank(Size size, int channels) {
  Image image = reserved(size, channels);
  image.pixels.resize(image.row_bytes() * size.height);
  return image;
}

Size checked_size(int64_t width, int64_t height) {
  if (width <= 0 || height <= 0) fail<InputError>("a size of {}x{} holds no pixels", width, height);
  if (width > kLongestImageSide || height > kLongestImageSide ||
      width * height > kMostImagePixels) {
    fail<InputError>(
        "{}x{} pixels is past the limit of {} megapixels and {} a side; scale it down or cut it "
        "into tiles",
        width, height, kMostImagePixels / 1'000'000, kLongestImageSide);
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

void validate(const Image& image) {
  checked_size(image.width, image.height);
  if (image.channels != 1 && image.channels != 3 && image.channels != 4) {
    fail<InputError>("an image has 1, 3 or 4 channels, not {}", image.channels);
  }
  const size_t expected = image.row_bytes() * image.height;
  if (image.pixels.size() != expected) {
    fail<InputError>("a {}x{} image of {} channels takes {} bytes, not {}", image.width,
                     image.height, image.channels, expected, image.pixels.size());
  }
}

void validate_rgb(const Image& image) {
  validate(image);
  if (image.channels != 3) {
    fail<InputError>("expected an RGB image of 3 channels, not {}", image.channels);
  }
}

}  // namespace tapetum
