#include "media/resize_filter.h"

#include <algorithm>
#include <cmath>

namespace tapetum {

// Matching Pillow to the bit needs the same double-precision steps in the same order.
ResizeFilter::ResizeFilter(int inputs, int outputs) {
  const double scale = static_cast<double>(inputs) / outputs;
  const double radius = std::max(scale, 1.0);
  const double slope = 1 / radius;
  for (int output = 0; output < outputs; ++output) {
    const double centre = (output + 0.5) * scale;
    const int first = std::max(static_cast<int>(std::floor(centre - radius + 0.5)), 0);
    const int end = std::min(static_cast<int>(std::floor(centre + radius + 0.5)), inputs);
    const auto height = [&](int input) {
      return std::max(1 - std::abs((input - centre + 0.5) * slope), 0.0);
    };
    double total = 0;
    for (int input = first; input < end; ++input) total += height(input);
    for (int input = first; input < end; ++input) {
      weights_.push_back(std::floor(height(input) / total * (1 << kFractionBits) + 0.5));
    }
    firsts_.push_back(first);
    starts_.push_back(static_cast<int>(weights_.size()));
  }
}

}  // namespace tapetum
