#include <numeric>

#include "backends/tenstorrent/plan/arithmetic.h"
#include "backends/tenstorrent/plan/movement.h"
#include "backends/tenstorrent/rules/rules.h"
#include "compiler/patterns.h"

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

}  // namespace

void add_reduction_rules(Rules& rules) {
  rules["LayerNormalization"] = lower_layer_norm;
  rules["ReduceMax"] = [](Site& site) { return lower_reduction(site, "max"); };
  rules["ReduceMean"] = [](Site& site) { return lower_reduction(site, "mean"); };
  rules["ReduceMin"] = [](Site& site) { return lower_reduction(site, "min"); };
  rules["ReduceSum"] = [](Site& site) { return lower_reduction(site, "sum"); };
  rules["Softmax"] = lower_softmax;
}

}  // namespace tapetum::tenstorrent
