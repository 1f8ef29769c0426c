#include "media/compact_mask.h"

#include <algorithm>
#include <cstring>
#include <tuple>

namespace tapetum {

CompactMask CompactMask::of(const Mask& mask) {
  CompactMask compact{mask.width, mask.height};
  for (int y = 0; y < mask.height; ++y) compact.add_row(y, mask.row(y));
  return compact;
}

void CompactMask::add_row(int y, const uint8_t* pixels) {
  const auto next = [&](uint8_t value, int from) {
    const auto* found =
        static_cast<const uint8_t*>(std::memchr(pixels + from, value, width - from));
    return found == nullptr ? width : static_cast<int>(found - pixels);
  };
  for (int x = next(1, 0); x < width; x = next(1, stretches.back().end)) {
    stretches.push_back({y, x, next(0, x)});
  }
}

void CompactMask::paint(uint8_t* pixels) const {
  for (const auto& [y, begin, end] : stretches) {
    std::memset(pixels + int64_t{y} * width + begin, 1, end - begin);
  }
}

Mask CompactMask::dense() const {
  Mask mask = Mask::blank(size());
  paint(mask.pixels.data());
  return mask;
}

int64_t area(const CompactMask& mask) {
  int64_t pixels = 0;
  for (const auto& stretch : mask.stretches) pixels += stretch.end - stretch.begin;
  return pixels;
}

Box bounding_box(const CompactMask& mask) {
  if (mask.stretches.empty()) return {};
  int left = mask.width;
  int right = 0;
  for (const auto& stretch : mask.stretches) {
    left = std::min(left, stretch.begin);
    right = std::max(right, stretch.end);
  }
  return {static_cast<float>(left), static_cast<float>(mask.stretches.front().y),
          static_cast<float>(right), static_cast<float>(mask.stretches.back().y + 1)};
}

int64_t overlap(const CompactMask& first, const CompactMask& second) {
  int64_t pixels = 0;
  auto a = first.stretches.begin();
  auto b = second.stretches.begin();
  while (a != first.stretches.end() && b != second.stretches.end()) {
    if (a->y == b->y)
      pixels += std::max(0, std::min(a->end, b->end) - std::max(a->begin, b->begin));
    ++(std::tie(a->y, a->end) < std::tie(b->y, b->end) ? a : b);
  }
  return pixels;
}

}  // namespace tapetum
