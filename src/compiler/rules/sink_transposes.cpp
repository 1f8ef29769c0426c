#include <algorithm>
#include <numeric>

#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "compiler/view.h"
#include "graph/builder.h"

namespace tapetum::rules {
namespace {

/// `operand` as it would be before a transpose by `order`, if that costs nothing at run time.
Value untransposed(const Value& operand, const Ints& order, const Sizes& sizes) {
  if (operand.is("Transpose") && permutation_of(operand) == order) return operand.operand(0);
  if (operand.rank() > static_cast<int>(order.size())) return {};
  Dims padded(order.size() - operand.rank(), 1);
  padded.insert(padded.end(), operand.shape().begin(), operand.shape().end());
  const Value full = sizes.reshape(operand, padded);
  const Ints back = inverse_permutation(order);
  const bool is_free = operand.tensor() || StridedView::of(full).permuted(back).keeps_order();
  return full && is_free ? op::transpose(full, back) : Value();
}

Value through_binary(const Value& value, const Sizes& sizes) {
  for (const Value& operand : value.node().inputs) {
    if (!operand.is("Transpose") || operand.rank() != value.rank() || operand.tensor()) continue;
    const Ints order = permutation_of(operand);
    const Value left = untransposed(value.operand(0), order, sizes);
    const Value right = untransposed(value.operand(1), order, sizes);
    if (left && right) return op::transpose(with_operands(value, {left, right}), order);
  }
  return {};
}

Value through_resize(const Value& value, const Ints& order) {
  Ints axes(value.rank());
  std::iota(axes.begin(), axes.end(), 0);
  axes = value.attributes().get<Ints>("axes", axes);
  for (int64_t& axis : axes) axis = order[normalise_axis(axis, value.rank())];
  std::vector<Value> operands = value.node().inputs;
  operands[0] = operands[0].operand(0);
  return op::transpose(make_node("Resize", std::move(operands),
                                 value.attributes().with("axes", axes), node_name(value)),
                       order);
}

Value through_mean(const Value& value, const Ints& order) {
  const Tensor& listed = value.operand(1).tensor();
  if (!listed || value.rank() != std::ssize(order)) return {};
  Ints axes = listed.to_vector<int64_t>();
  for (int64_t& axis : axes) axis = order[normalise_axis(axis, value.rank())];
  return op::transpose(with_operands(value, {value.operand(0).operand(0), op::ints(axes)}), order);
}

/// A reshape may come first if the axes that it joins were neighbours before the transpose.
Value through_reshape(const Value& value, Ints order, const Sizes& sizes) {
  const Value& x = value.operand(0).operand(0);
  if (is_empty(x) || is_empty(value)) return {};
  std::erase_if(order, [&](int64_t axis) { return x.dim(axis) == 1; });
  const auto follows = [&](int64_t axis, int64_t previous) {
    return axis > previous &&
           product(std::span(x.shape()).subspan(previous + 1, axis - previous - 1)) == 1;
  };

  // For each new axis, the axis of x that it starts in; -1 puts a size of one first.
  Ints origins;
  size_t next = 0;
  Dim taken = 1;
  Dim given = 1;
  for (const Dim& dim : value.shape()) {
    if (dim == 1) {
      origins.push_back(origins.empty() ? -1 : origins.back());
      continue;
    }
    const bool starts_group = taken == given;
    if (starts_group && next == order.size()) return {};
    origins.push_back(starts_group ? order[next] : origins.back());
    if (starts_group) taken = taken * x.dim(order[next++]);
    given = given * dim;
    while (!exact_quotient(taken, given)) {
      if (next == order.size() || !follows(order[next], order[next - 1])) return {};
      taken = taken * x.dim(order[next++]);
    }
  }
  if (next != order.size() || taken != given) return {};

  Ints stored(value.rank());
  std::iota(stored.begin(), stored.end(), 0);
  std::stable_sort(stored.begin(), stored.end(),
                   [&](int64_t a, int64_t b) { return origins[a] < origins[b]; });
  Dims shape;
  for (const int64_t axis : stored) shape.push_back(value.dim(axis));
  const Value reshaped = sizes.reshape(x, shape);
  return reshaped ? op::transpose(reshaped, inverse_permutation(stored)) : reshaped;
}

}  // namespace

Value sink_transposes(const Value& value, const Surroundings& around) {
  if (is_binary_elementwise(value)) return through_binary(value, around.sizes);
  const Value& x = value.operand(0);
  if (!x.is("Transpose")) return {};
  const Ints order = permutation_of(x);
  if (is_unary_elementwise(value)) {
    return op::transpose(with_first_operand(value, x.operand(0)), order);
  }
  if (value.is("ReduceMean")) return through_mean(value, order);
  if (value.is("Resize")) return through_resize(value, order);
  return is_reshaping(value) ? through_reshape(value, order, around.sizes) : Value();
}

}  // namespace tapetum::rules
