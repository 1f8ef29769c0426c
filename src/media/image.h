#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/limits.h"

namespace tapetum {

struct Size {
  int width = 0;
  int height = 0;

  bool operator==(const Size&) const = default;
};

/// Upright 8-bit pixels, rows top to bottom without padding: grey, RGB or RGBA.
struct Image {
  int width = 0;
  int height = 0;
  int channels = 3;
  std::vector<uint8_t> pixels;

  /// All zeros. Throws InputError if the size is past the limits below.
  static Image blank(Size size, int channels = 3);
  /// The same, but `pixels` is empty and only has the room.
  static Image reserved(Size size, int channels);

  Size size() const { return {width, height}; }
  size_t row_bytes() const { return static_cast<size_t>(width) * channels; }
  uint8_t* row(int64_t y) { return pixels.data() + y * row_bytes(); }
  const uint8_t* row(int64_t y) const { return pixels.data() + y * row_bytes(); }

  bool operator==(const Image&) const = default;
};

/// The size of an image or mask. Throws InputError if it is empty or past the limits.
Size checked_size(int64_t width, int64_t height);

/// Throws InputError unless the size, the channels (1, 3 or 4) and the pixels agree.
void validate(const Image& image);
/// The same, for an image that must be RGB.
void validate_rgb(const Image& image);

}  // namespace tapetum
