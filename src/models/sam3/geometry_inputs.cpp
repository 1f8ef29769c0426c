#include "models/sam3/geometry_inputs.h"

#include <algorithm>
#include <cmath>

#include "models/sam3/modules/layers.h"

namespace tapetum::sam3 {
namespace {

/// One axis of torchvision's roi_align, with adaptive sampling and without `aligned`.
void add_shares(float centre, float length, const Config& config, std::vector<float>& shares) {
  const int64_t side = config.grid_size;
  const float start = (centre - 0.5F * length) * side;
  const float end = (centre + 0.5F * length) * side;
  const float bin_size = std::max(end - start, 1.0F) / config.roi_size;
  const auto samples = static_cast<int>(std::ceil(bin_size));
  for (int64_t bin = 0; bin < config.roi_size; ++bin) {
    float* const row = &*shares.insert(shares.end(), side, 0.0F);
    for (int sample = 0; sample < samples; ++sample) {
      const float place = start + bin * bin_size + (sample + 0.5F) * bin_size / samples;
      if (place > side) continue;
      const float inside = std::clamp<float>(place, 0, side - 1);
      const auto before = static_cast<int64_t>(inside);
      row[before] += (1 - (inside - before)) / samples;
      row[std::min(before + 1, side - 1)] += (inside - before) / samples;
    }
  }
}

}  // namespace

std::vector<Tensor> geometry_inputs(std::span<const Example> examples, const Config& config) {
  constexpr int64_t kLastKind = 2;
  const int64_t count = std::ssize(examples) + 1;
  const int64_t half = config.width / 2;
  std::vector<float> boxes;
  std::vector<float> waves;
  std::vector<int64_t> kinds;
  std::vector<float> row_shares;
  std::vector<float> column_shares;
  for (int64_t i = 0; i < count; ++i) {
    const bool is_last = i + 1 == count;
    const Box box = is_last ? Box{} : examples[i].box;
    kinds.push_back(is_last ? kLastKind : static_cast<int64_t>(examples[i].positive));
    const float x = (box.x0 + box.x1) / 2;
    const float y = (box.y0 + box.y1) / 2;
    const float width = box.x1 - box.x0;
    const float height = box.y1 - box.y0;
    boxes.insert(boxes.end(), {x, y, width, height});
    for (const float centre : {y, x}) {
      for (int64_t wave = 0; wave < half; ++wave) {
        waves.push_back(static_cast<float>(std::sin(wave_angle(centre, wave, half))));
      }
    }
    waves.insert(waves.end(), {height, width});
    add_shares(y, height, config, row_shares);
    add_shares(x, width, config, column_shares);
  }
  const Shape shares = {count, config.roi_size, config.grid_size};
  return {Tensor::from({1, count, 4}, boxes), Tensor::from({1, count, config.width + 2}, waves),
          Tensor::from({1, count}, kinds), Tensor::from(shares, row_shares),
          Tensor::from(shares, column_shares)};
}

}  // namespace tapetum::sam3
