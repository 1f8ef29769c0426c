#pragma once

#include "media/compact_mask.h"
#include "media/image.h"

/// Work on parts of images and masks.
namespace tapetum {

/// Whole pixels: from `left` up to `right`, and from `top` up to `bottom`.
struct Region {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  static Region of(Size size) { return {0, 0, size.width, size.height}; }
  /// All zeros for an empty mask.
  static Region around(const CompactMask& mask);

  int width() const { return right - left; }
  int height() const { return bottom - top; }
  Size size() const { return {width(), height()}; }
  bool empty() const { return left >= right || top >= bottom; }
  int64_t area() const { return int64_t{width()} * height(); }

  bool operator==(const Region&) const = default;
};

/// Has no area if they do not meet.
Region intersection(const Region& first, const Region& second);

/// The region must lie inside the image.
Image crop(const Image& image, const Region& region);
/// The mask of a crop, put back in an image of size `whole`.
CompactMask uncrop(CompactMask mask, const Region& region, Size whole);

int64_t area_within(const CompactMask& mask, const Region& region);
/// The pixels that either covers.
CompactMask unite(const CompactMask& first, const CompactMask& second);

/// Fills holes, and then drops islands, of fewer pixels than `least_area`, but never the largest
/// island. Pixels also join at their corners.
CompactMask without_specks(const CompactMask& mask, int64_t least_area);

}  // namespace tapetum
