#include <cmath>

#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "graph/builder.h"
#include "graph/operators/fused.h"

namespace tapetum::rules {
namespace {

/// What a norm with fixed statistics does to each channel.
struct ChannelMap {
  std::vector<float> scales;
  std::vector<float> shifts;
};

ChannelMap channel_map_of(const Value& norm) {
  const auto input = [&](int index) { return norm.operand(index).tensor().to_vector<double>(); };
  const auto gain = input(1), bias = input(2), mean = input(3), variance = input(4);
  const double epsilon = norm.attributes().get<float>("epsilon", 1e-5F);
  ChannelMap map;
  for (size_t i = 0; i < gain.size(); ++i) {
    const double scale = gain[i] / std::sqrt(variance[i] + epsilon);
    map.scales.push_back(static_cast<float>(scale));
    map.shifts.push_back(static_cast<float>(bias[i] - mean[i] * scale));
  }
  return map;
}

/// Shaped [channels, 1, ...], of that rank.
Value per_channel(const std::vector<float>& numbers, int rank) {
  Shape shape(rank, 1);
  shape[0] = std::ssize(numbers);
  return Value::constant(Tensor::from(shape, numbers));
}

/// Whether the first axis of its weight makes the channels on that axis of its result.
bool makes_channels(const Value& layer, int64_t axis) {
  const bool is_last = layer.is(fused::kLinear) || layer.is(fused::kConv);
  return (is_last || layer.is("Conv")) && axis == (is_last ? layer.rank() - 1 : 1) &&
         layer.operand(1).tensor();
}

Value folded_into(const Value& layer, const ChannelMap& map) {
  const Value& weight = layer.operand(1);
  Value bias = per_channel(map.shifts, 1);
  if (layer.operand(2)) bias = op::add(op::mul(layer.operand(2), per_channel(map.scales, 1)), bias);
  return with_operands(
      layer, {layer.operand(0), op::mul(weight, per_channel(map.scales, weight.rank())), bias});
}

}  // namespace

Value fold_batch_norm(const Value& value, const Surroundings& around) {
  if (!value.is("BatchNormalization") || value.dtype() != DType::kFloat32 || value.rank() < 2 ||
      value.node().outputs.size() != 1 ||
      value.attributes().get<int64_t>("training_mode", 0) != 0) {
    return {};
  }
  for (const int statistic : {1, 2, 3, 4}) {
    if (!value.operand(statistic).tensor()) return {};
  }
  const ChannelMap map = channel_map_of(value);
  const Value& x = value.operand(0);
  if (around.uses.single(x)) {
    if (makes_channels(x, 1)) return folded_into(x, map);
    if (x.is("Transpose") && around.uses.single(x.operand(0)) &&
        makes_channels(x.operand(0), permutation_of(x)[1])) {
      return with_first_operand(x, folded_into(x.operand(0), map));
    }
  }
  return op::add(op::mul(x, per_channel(map.scales, x.rank() - 1)),
                 per_channel(map.shifts, x.rank() - 1));
}

}  // namespace tapetum::rules
