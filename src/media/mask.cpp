#include "media/mask.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>

#include "base/error.h"

namespace tapetum {

Mask Mask::blank(Size size) { return {size.width, size.height, Image::blank(size, 1).pixels}; }

int64_t area(const Mask& mask) {
  // 32-bit sums vectorise twice as well, and no mask has enough pixels to overflow one.
  return std::accumulate(mask.pixels.begin(), mask.pixels.end(), uint32_t{0});
}

Box bounding_box(const Mask& mask) {
  std::vector<uint8_t> used_columns(mask.width);
  int top = mask.height;
  int bottom = 0;
  for (int y = 0; y < mask.height; ++y) {
    const uint8_t* row = mask.row(y);
    if (std::memchr(row, 1, mask.width) == nullptr) continue;
    top = std::min(top, y);
    bottom = y + 1;
    std::transform(row, row + mask.width, used_columns.begin(), used_columns.begin(),
                   std::bit_or<>());
  }
  if (bottom == 0) return {};
  const auto left = std::find(used_columns.begin(), used_columns.end(), 1) - used_columns.begin();
  const auto right = used_columns.rend() - std::find(used_columns.rbegin(), used_columns.rend(), 1);
  return {static_cast<float>(left), static_cast<float>(top), static_cast<float>(right),
          static_cast<float>(bottom)};
}

double iou(const Mask& first, const Mask& second) {
  expect_size(second, first.size());
  const int64_t both =
      std::inner_product(first.pixels.begin(), first.pixels.end(), second.pixels.begin(),
                         uint32_t{0}, std::plus<>(), std::bit_and<>());
  const int64_t either = area(first) + area(second) - both;
  return either == 0 ? 1 : static_cast<double>(both) / static_cast<double>(either);
}

Mask unite(std::span<const Mask> masks, Size size) {
  Mask all = Mask::blank(size);
  for (const Mask& mask : masks) {
    expect_size(mask, size);
    std::transform(mask.pixels.begin(), mask.pixels.end(), all.pixels.begin(), all.pixels.begin(),
                   std::bit_or<>());
  }
  return all;
}

void expect_size(const Mask& mask, Size size) {
  if (mask.size() != size) {
    fail<InputError>("expected a mask of {}x{} pixels, not {}x{}", size.width, size.height,
                     mask.width, mask.height);
  }
}

}  // namespace tapetum
