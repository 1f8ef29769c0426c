#pragma once

#include <cstdint>
#include <vector>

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

  bool operator==(const Mask&) const = default;
};

int64_t area(const Mask& mask);
/// The smallest box that covers the mask's pixels whole; all zeros for an empty mask.
Box bounding_box(const Mask& mask);
/// Intersection over union; 1 if both are empty. Throws InputError if their sizes differ.
double iou(const Mask& first, const Mask& second);

}  // namespace tapetum
