#pragma once

#include <array>
#include <cstdint>

#include "media/image.h"

namespace tapetum {

/// Someone else's 8-bit pixels: grey, grey with alpha, RGB or RGBA.
struct PixelView {
  const uint8_t* data;
  /// Rows, columns and channels.
  std::array<int64_t, 3> shape;
  /// In bytes, along the same axes. Any may be negative.
  std::array<int64_t, 3> strides;
};

/// An RGB copy, laid over white as a decoded file is. Throws InputError for an impossible shape.
Image copy_as_rgb(const PixelView& view);

}  // namespace tapetum
