#pragma once

#include <cstdint>
#include <vector>

namespace tapetum {

/// Upright 8-bit pixels, rows top to bottom without padding: grey, RGB or RGBA.
struct Image {
  int width = 0;
  int height = 0;
  int channels = 3;
  std::vector<uint8_t> pixels;
};

}  // namespace tapetum
