#include <numeric>

#include "backends/tenstorrent/plan/arithmetic.h"
#include "backends/tenstorrent/plan/movement.h"
#include "backends/tenstorrent/rules/rules.h"
#include "compiler/patterns.h"
#include "graph/operators/fused.h"

namespace tapetum::tenstorrent {
namespace {

Array lower_reduction(Site& site, const std::string& function) {
  Array x = site.operand(0);
  Ints axes = site.constant(1) ? site.constant(1).to_vector<int64_t>() : Ints();
  if (axes.empty() && site.value.attributes().get<int64_t>("noop_with_empty_axes", 0) == 0) {
    axes.resize(x.rank());
    std::iota(axes.begin(), axes.end(), 0);
  }
  for (const int64_t axis : axes) {
    site.require_whole(site.value.operand(0), axis);
    x = reduce(site.out, function, x, normalise_axis(axis, x.rank()));
  }
  return x;
}

Array lower_softmax(Site& site) {
  const Array x = site.operand(0);
  const int axis = normalise_axis(site.value.attributes().get<int64_t>("axis", -1), x.rank());
  site.require_whole(site.value, axis);
  Ints order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis], order.back());
  return permute(site.out, softmax(site.out, permute(site.out, x, order)), order);
}

Array lower_layer_norm(Site& site) {
  if (!is_plain_layer_norm(site.value)) throw Declined("TT-NN normalises only the last axis");
  site.require_whole(site.value, -1);
  Emitter& out = site.out;
  const Array x = site.operand(0);
  const Shape rows = as_rows(x.shape);
  const std::optional<Shape> held = out.tiled_shape(x);
  const Shape shape = held && as_rows(*held) == rows ? *held : rows;
  const double epsilon = site.value.attributes().get<float>("epsilon", 1e-5F);
  Keywords keywords = {{"epsilon", epsilon}, {"compute_kernel_config", Emitter::engine(kAccurate)}};
  if (const Array scale = site.operand(1)) keywords.emplace_back("weight", out.tiled(scale));
  if (const Array bias = site.operand(2)) keywords.emplace_back("bias", out.tiled(bias));
  return out.call("layer_norm", {out.tiled(x.reshaped(shape))}, std::move(keywords),
                  {shape, out.element(), Layout::kTiled});
}

/// TT-NN's own wants its tensor sharded to suit the groups, so this is spelled out.
Array lower_group_norm(Site& site) {
  for (const int axis : {1, 2, 3}) site.require_whole(site.value, axis);
  Emitter& out = site.out;
  const Array image = site.operand(0);
  const Array x = image.reshaped({image.dim(0), -1, image.dim(3)});
  const int64_t channels = x.dim(2);
  const int64_t size = channels / site.value.attributes().get<int64_t>("num_groups");
  const Array groups =
      out.constant({1, channels, channels}, fmt::format("groups of {} in {}", size, channels), {},
                   [=](const Tensor&) {
                     std::vector<float> same(channels * channels);
                     for (int64_t i = 0; i < channels * channels; ++i) {
                       same[i] = i / channels / size == i % channels / size ? 1 : 0;
                     }
                     return Tensor::vector(same);
                   });
  const auto mean_of_groups = [&](const Array& values) {
    const Array by_channel = reduce(out, "mean", values, 1);
    return out.widely([&] {
      return unary(out, "divide", matmul(out, by_channel, groups), {static_cast<double>(size)});
    });
  };
  const Array centred = elementwise(out, "subtract", {x, mean_of_groups(x)});
  const Array variance = mean_of_groups(unary(out, "square", centred));
  const Array gain = out.widely([&] {
    const double epsilon = site.value.attributes().get<float>("epsilon");
    return elementwise(
        out, "multiply",
        {unary(out, "rsqrt", unary(out, "add", variance, {epsilon})), site.operand(1)});
  });
  return elementwise(out, "add", {elementwise(out, "multiply", {centred, gain}), site.operand(2)});
}

}  // namespace

void add_reduction_rules(Rules& rules) {
  rules[fused::kGroupNorm] = lower_group_norm;
  rules["LayerNormalization"] = lower_layer_norm;
  rules["ReduceMax"] = [](Site& site) { return lower_reduction(site, "max"); };
  rules["ReduceMean"] = [](Site& site) { return lower_reduction(site, "mean"); };
  rules["ReduceMin"] = [](Site& site) { return lower_reduction(site, "min"); };
  rules["ReduceSum"] = [](Site& site) { return lower_reduction(site, "sum"); };
  rules["Softmax"] = lower_softmax;
}

}  // namespace tapetum::tenstorrent
