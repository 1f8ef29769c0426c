#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "media/mask.h"

namespace tapetum {

/// A mask as its stretches of foreground, whose memory grows with its outline and not its area.
struct CompactMask {
  /// The pixels of row `y` from `begin` up to `end`.
  struct Stretch {
    int y = 0;
    int begin = 0;
    int end = 0;

    bool operator==(const Stretch&) const = default;
  };

  int width = 0;
  int height = 0;
  /// In reading order. None is empty, and no two in a row touch.
  std::vector<Stretch> stretches;

  static CompactMask of(const Mask& mask);

  Size size() const { return {width, height}; }
  /// Adds row `y`, below all that it has, from `width` bytes that are 0 or 1.
  void add_row(int y, const uint8_t* pixels);
  /// Sets the foreground to 1 in `width * height` bytes, and leaves the others alone.
  void paint(uint8_t* pixels) const;
  Mask dense() const;

  bool operator==(const CompactMask&) const = default;
};

int64_t area(const CompactMask& mask);
/// The smallest box that covers the mask's pixels whole; all zeros for an empty mask.
Box bounding_box(const CompactMask& mask);
/// How many pixels both cover.
int64_t overlap(const CompactMask& first, const CompactMask& second);

}  // namespace tapetum
