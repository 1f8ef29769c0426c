#pragma once

#include <algorithm>
#include <cstdint>

#include "base/arithmetic.h"

namespace tapetum::cpu {

/// One batch item's tokens as a grid cut into windows. Attention without windows has just one.
struct TokenWindows {
  int64_t height;
  int64_t width;
  int64_t window_height;
  int64_t window_width;

  /// A window, and how much of it lies inside the grid.
  struct Window {
    int64_t first_token;
    int64_t rows;
    int64_t columns;
  };

  int64_t tokens() const { return height * width; }
  int64_t window_tokens() const { return window_height * window_width; }
  int64_t count() const { return ceil_div(height, window_height) * ceil_div(width, window_width); }

  Window operator[](int64_t index) const {
    const int64_t across = ceil_div(width, window_width);
    const int64_t top = index / across * window_height;
    const int64_t left = index % across * window_width;
    return {top * width + left, std::min(window_height, height - top),
            std::min(window_width, width - left)};
  }
};

}  // namespace tapetum::cpu
