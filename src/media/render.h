#pragma once

#include <span>
#include <string>
#include <vector>

#include "media/compact_mask.h"
#include "media/image.h"

namespace tapetum {

/// A click, in pixels.
struct PointMarker {
  float x = 0;
  float y = 0;
  bool positive = true;
};

/// Words at the top left of a mask, in its colour.
struct Caption {
  size_t mask = 0;
  std::string text;
};

/// What to draw over the masks.
struct Markers {
  std::vector<PointMarker> points;
  std::vector<Box> boxes;
  std::vector<Caption> captions;
};

/// Grey: 255 inside the mask and 0 outside.
Image render_mask(const Mask& mask);

/// RGBA: the RGB image inside the mask. Outside it is transparent and keeps none of the colours.
Image render_cutout(const Image& image, const Mask& mask);

/// The RGB image with each mask tinted and outlined in a colour of its own, and then the markers.
Image render_overlay(Image image, std::span<const CompactMask> masks, const Markers& markers = {});

}  // namespace tapetum
