#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "media/image.h"

namespace tapetum {

/// Left, top, right and bottom, in pixels.
struct Box {
  float x0 = 0;
  float y0 = 0;
  float x1 = 0;
  float y1 = 0;

  bool operator==(const Box&) const = default;
};

/// One byte for each pixel, 0 or 1, rows top to bottom.
struct Mask {
  int width = 0;
  int height = 0;
  std::vector<uint8_t> pixels;

  /// All background. Throws InputError if the size is past the limits for an image.
  static Mask blank(Size size);

  Size size() const { return {width, height}; }
  uint8_t* row(int64_t y) { return pixels.data() + y * width; }
  const uint8_t* row(int64_t y) const { return pixels.data() + y * width; }

  bool operator==(const Mask&) const = default;
};

int64_t area(const Mask& mask);
/// The smallest box that covers the mask's pixels whole; all zeros for an empty mask.
Box bounding_box(const Mask& mask);
/// Intersection over union; 1 if both are empty. Throws InputError if their sizes differ.
double iou(const Mask& first, const Mask& second);
/// The pixels that any of `masks` covers. Throws InputError unless all have `size`.
Mask unite(std::span<const Mask> masks, Size size);

/// Throws InputError unless the mask has this size.
void expect_size(const Mask& mask, Size size);

}  // namespace tapetum
