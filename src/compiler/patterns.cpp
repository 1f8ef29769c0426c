#include "compiler/patterns.h"

#include <algorithm>

#include "graph/builder.h"
#include "graph/operators/fused.h"

namespace tapetum {
namespace {

bool is_any(const Value& value, std::initializer_list<std::string_view> ops) {
  return std::any_of(ops.begin(), ops.end(), [&](std::string_view op) { return value.is(op); });
}

bool other_operands_are_constant(const Value& value) {
  const auto& inputs = value.node().inputs;
  return std::all_of(inputs.begin() + 1, inputs.end(),
                     [](const Value& input) { return !input || input.tensor(); });
}

}  // namespace

bool is_unary_elementwise(const Value& value) {
  return is_any(value, {"Relu", "Gelu", "Sigmoid", "Sin", "Cos", "Cast"});
}

bool is_binary_elementwise(const Value& value) {
  return is_any(value, {"Add", "Sub", "Mul", "Div", "Equal"});
}

bool is_reshaping(const Value& value) {
  return is_any(value, {"Reshape", "Squeeze", "Unsqueeze", "Identity"});
}

bool is_tokenwise(const Value& value) {
  if (is_unary_elementwise(value)) return true;
  const bool splits_channels =
      value.is("Split") &&
      normalise_axis(value.attributes().get<int64_t>("axis", 0), value.rank()) == value.rank() - 1;
  return (splits_channels || value.is(fused::kLinear)) && other_operands_are_constant(value);
}

Ints permutation_of(const Value& transpose) {
  Ints reversed(transpose.rank());
  for (int axis = 0; axis < transpose.rank(); ++axis) reversed[axis] = transpose.rank() - 1 - axis;
  Ints order = transpose.attributes().get<Ints>("perm", reversed);
  for (int64_t& axis : order) axis = normalise_axis(axis, transpose.rank());
  return order;
}

Ints inverse_permutation(const Ints& order) {
  Ints inverse(order.size());
  for (size_t axis = 0; axis < order.size(); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

Value with_operands(const Value& value, std::vector<Value> operands) {
  return make_node(value.node().operation, std::move(operands)).sibling(value.index());
}

Value with_first_operand(const Value& value, const Value& operand) {
  std::vector<Value> operands = value.node().inputs;
  operands[0] = operand;
  return with_operands(value, std::move(operands));
}

const std::string& node_name(const Value& value) { return value.node().operation.name; }

Value try_reshape(const Value& x, const Dims& shape) {
  if (x.shape() == shape) return x;
  Ints spelled;
  int kept = 0;
  int inferred = 0;
  for (const Dim& dim : shape) {
    const auto axis = static_cast<int>(spelled.size());
    if (dim == 0) return {};
    if (dim.is_number()) {
      spelled.push_back(dim.number());
    } else if (axis < x.rank() && x.dim(axis) == dim) {
      spelled.push_back(0);
      ++kept;
    } else {
      spelled.push_back(-1);
      ++inferred;
    }
  }
  // A kept size may turn out to be zero, and then no other could be inferred.
  if (inferred > 1 || (inferred == 1 && kept > 0)) return {};
  return op::reshape(x, spelled);
}

}  // namespace tapetum
