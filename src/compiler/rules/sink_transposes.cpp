#include <algorithm>
#include <numeric>

#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "graph/builder.h"

namespace tapetum::rules {
namespace {

/// `operand` as it would be before a transpose by `order`, if that costs nothing at run time.
Value untransposed(const Value& operand, const Ints& order) {
  if (operand.is("Transpose") && permutation_of(operand) == order) return operand.operand(0);
  if (operand.rank() > static_cast<int>(order.size())) return {};
  const auto long_axes = std::count_if(operand.shape().begin(), operand.shape().end(),
                                       [](const Dim& dim) { return dim != 1; });
  if (!operand.tensor() && long_axes > 1) return {};
  Dims padded(order.size() - operand.rank(), 1);
  padded.insert(padded.end(), operand.shape().begin(), operand.shape().end());
  const Value full = try_reshape(operand, padded);
  return full ? op::transpose(full, inverse_permutation(order)) : full;
}

Value through_binary(const Value& value) {
  for (const Value& operand : value.node().inputs) {
    if (!operand.is("Transpose") || operand.rank() != value.rank() || operand.tensor()) continue;
    const Ints order = permutation_of(operand);
    const Value left = untransposed(value.operand(0), order);
    const Value right = untransposed(value.operand(1), order);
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

/// A reshape may come first if the axes that it joins were neighbours before the transpose.
Value through_reshape(const Value& value, Ints order) {
  const Value& x = value.operand(0).operand(0);
  const auto sizes = to_shape(x.shape());
  if (sizes && element_count(*sizes) == 0) return {};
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
    while (floor_div(taken, given) * given != taken) {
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
  const Value reshaped = try_reshape(x, shape);
  return reshaped ? op::transpose(reshaped, inverse_permutation(stored)) : reshaped;
}

}  // namespace

Value sink_transposes(const Value& value, const Uses& /*uses*/) {
  if (is_binary_elementwise(value)) return through_binary(value);
  const Value& x = value.operand(0);
  if (!x.is("Transpose")) return {};
  const Ints order = permutation_of(x);
  if (is_unary_elementwise(value)) {
    return op::transpose(with_first_operand(value, x.operand(0)), order);
  }
  if (value.is("Resize")) return through_resize(value, order);
  return is_reshaping(value) ? through_reshape(value, order) : Value();
}

}  // namespace tapetum::rules
