#include "models/sam/modules/feature_pyramid.h"

#include <algorithm>

namespace tapetum::sam {
namespace {

Value doubled(const Value& picture) {
  const Ints size = {2 * picture.dim(1).number(), 2 * picture.dim(2).number()};
  return nn::channels_last(
      op::interpolate(nn::channels_first(picture), size, op::Interpolation::kNearest));
}

}  // namespace

std::vector<Value> feature_pyramid(const std::vector<Value>& stages, const Weights& weights,
                                   const HieraConfig& config, int64_t outputs) {
  const auto coarsest = static_cast<int64_t>(stages.size()) - 1;
  const auto& top_down = config.top_down_levels;
  std::vector<Value> levels(stages.size());
  for (int64_t i = coarsest; i >= 0; --i) {
    levels[i] =
        nn::conv2d(stages[i], weights["convs"][coarsest - i], outputs, config.pyramid_kernel);
    if (i < coarsest && std::find(top_down.begin(), top_down.end(), i) != top_down.end()) {
      levels[i] = op::add(levels[i], doubled(levels[i + 1]));
    }
  }
  return levels;
}

}  // namespace tapetum::sam
