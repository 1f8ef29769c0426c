#include "backends/tenstorrent/plan/arithmetic.h"
#include "backends/tenstorrent/plan/movement.h"
#include "backends/tenstorrent/rules/rules.h"
#include "compiler/patterns.h"
#include "graph/operators/fused.h"

namespace tapetum::tenstorrent {
namespace {

Array lower_linear(Site& site) {
  site.require_whole(site.value.operand(0), -1);
  const Array x = site.operand(0);
  if (const Tensor& weight = site.value.operand(1).tensor()) {
    return linear(site.out, x, transposed_weight(site.out, weight), site.operand(2));
  }
  const Array product = matmul(site.out, x.reshaped({1, -1, x.dim(-1)}),
                               site.operand(1).reshaped({1, -1, x.dim(-1)}), true);
  const Array bias = site.operand(2);
  return bias ? elementwise(site.out, "add", {product, bias}) : product;
}

bool swaps_last_axes(const Value& value) {
  if (!value.is("Transpose") || value.rank() < 2) return false;
  Ints order = permutation_of(value);
  std::swap(order[order.size() - 2], order.back());
  return std::is_sorted(order.begin(), order.end());
}

Array lower_matmul(Site& site) {
  const Value& second = site.value.operand(1);
  site.require_whole(site.value.operand(0), -1);
  const bool transposed = swaps_last_axes(second);
  Array left = site.operand(0);
  Array right = site.array(transposed ? second.operand(0) : second);
  if (left.rank() == 1) left = left.reshaped({1, -1});
  if (right.rank() == 1) right = right.reshaped({-1, 1});
  if (element_count(right.shape) == right.dim(-2) * right.dim(-1)) {
    return matmul(site.out, left.reshaped({1, -1, left.dim(-1)}),
                  right.reshaped({1, right.dim(-2), right.dim(-1)}), transposed);
  }
  Shape batch = site.shape();
  batch.resize(std::max(left.rank(), right.rank()) - 2);
  const auto stacked = [&](const Array& x) {
    Shape shape = batch;
    shape.insert(shape.end(), {x.dim(-2), x.dim(-1)});
    return broadcast(site.out, x, shape).reshaped({-1, x.dim(-2), x.dim(-1)});
  };
  left = stacked(left);
  return matmul(site.out, left, stacked(right), transposed);
}

}  // namespace

void add_product_rules(Rules& rules) {
  rules[fused::kLinear] = lower_linear;
  rules["MatMul"] = lower_matmul;
}

}  // namespace tapetum::tenstorrent
