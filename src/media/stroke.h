#pragma once

#include <cstdint>
#include <span>

#include "media/colour.h"
#include "media/image.h"

namespace tapetum {

/// A straight line in pixel coordinates. One of no length is drawn as a disc.
struct Segment {
  float x0 = 0;
  float y0 = 0;
  float x1 = 0;
  float y1 = 0;
};

struct Pen {
  float width = 1;
  Rgb colour = kBlack;
  uint8_t opacity = 255;
};

/// Draws anti-aliased, round-ended lines on an RGB image, as one shape: no pixel is painted twice.
/// What lies outside the image, or is not finite, is left out.
void stroke(Image& image, std::span<const Segment> segments, const Pen& pen);

}  // namespace tapetum
