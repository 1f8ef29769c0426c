#include "media/resize.h"

#include "media/resize_kernels.h"

namespace tapetum {
namespace {

constexpr int kRowsPerTask = 32;

Image resize_width(const Image& image, int width, const Workers& workers) {
  const ResizeFilter filter(image.width, width);
  Image result = Image::blank({width, image.height}, image.channels);
  workers.for_ranges(image.height, kRowsPerTask, [&](int64_t begin, int64_t end) {
    filter_across(image, filter, begin, end, result);
  });
  return result;
}

Image resize_height(const Image& image, int height, const Workers& workers) {
  const ResizeFilter filter(image.height, height);
  Image result = Image::blank({image.width, height}, image.channels);
  workers.for_ranges(height, kRowsPerTask, [&](int64_t begin, int64_t end) {
    filter_down(image, filter, begin, end, result);
  });
  return result;
}

}  // namespace

Image resize(const Image& image, Size size, const Workers& workers) {
  validate(image);
  checked_size(size.width, size.height);
  if (size == image.size()) return image;
  if (size.width == image.width) return resize_height(image, size.height, workers);
  if (size.height == image.height) return resize_width(image, size.width, workers);
  // Each pass rounds to 8 bits, so their order shows in the result.
  return resize_height(resize_width(image, size.width, workers), size.height, workers);
}

}  // namespace tapetum
