#include "toolchain/datasets/truth_prompts.h"

#include <algorithm>

namespace tapetum {

Box box_prompt(const Mask& truth) {
  const Box outer = bounding_box(truth);
  // A box must have an area, so an object one pixel thin keeps its outer edge.
  const auto last = [](float begin, float end) { return std::max(end - 1, begin + 1); };
  return {outer.x0, outer.y0, last(outer.x0, outer.x1), last(outer.y0, outer.y1)};
}

Click point_prompt(const Mask& truth, PythonRandom& random) {
  int64_t count = 0;
  int64_t sum_x = 0;
  int64_t sum_y = 0;
  for (int64_t y = 0; y < truth.height; ++y) {
    for (int64_t x = 0; x < truth.width; ++x) {
      const int64_t inside = truth.row(y)[x];
      count += inside;
      sum_x += inside * x;
      sum_y += inside * y;
    }
  }
  if (count == 0) return {};
  int64_t place = sum_y / count * truth.width + sum_x / count;
  if (truth.pixels[place] == 0) {
    int64_t to_pass = random.below(static_cast<uint32_t>(count));
    for (place = 0; truth.pixels[place] == 0 || to_pass > 0; ++place)
      to_pass -= truth.pixels[place];
  }
  const int64_t row = place / truth.width;
  return {static_cast<float>(place % truth.width), static_cast<float>(row)};
}

}  // namespace tapetum
