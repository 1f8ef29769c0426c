#include "compiler/patterns.h"

#include <algorithm>
#include <cmath>

#include "compiler/sizes.h"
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
  return is_any(value, {"Abs",       "Acos",       "Acosh",    "Asin",
                        "Asinh",     "Atan",       "Atanh",    "BitwiseNot",
                        "Cast",      "Ceil",       "Celu",     "Cos",
                        "Cosh",      "Elu",        "Erf",      "Exp",
                        "Expm1",     "Floor",      "Gelu",     "HardSigmoid",
                        "HardSwish", "IsInf",      "IsNaN",    "LeakyRelu",
                        "Log",       "Log1p",      "Mish",     "Neg",
                        "Not",       "Reciprocal", "Relu",     "Round",
                        "Selu",      "Sigmoid",    "Sign",     "Sin",
                        "Sinh",      "Softplus",   "Softsign", "Sqrt",
                        "Swish",     "Tan",        "Tanh",     "ThresholdedRelu"});
}

bool is_binary_elementwise(const Value& value) {
  if (is_any(value, {"Max", "Mean", "Min", "Sum"})) return value.node().inputs.size() == 2;
  return is_any(value, {"Add", "And", "BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Div",
                        "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Mod", "Mul",
                        "Or", "Pow", "Sub", "Xor"});
}

bool is_reshaping(const Value& value) {
  return is_any(value,
                {"Reshape", "Squeeze", "Unsqueeze", "Identity", "Flatten", kSymbolicReshape});
}

bool is_tokenwise(const Value& value) {
  if (is_unary_elementwise(value)) return true;
  const bool splits_channels =
      value.is("Split") &&
      normalise_axis(value.attributes().get<int64_t>("axis", 0), value.rank()) == value.rank() - 1;
  return (splits_channels || value.is(fused::kLinear)) && other_operands_are_constant(value);
}

bool spans_last_axis(const Value& value) {
  return normalise_axis(value.attributes().get<int64_t>("axis", -1), value.rank()) ==
         value.rank() - 1;
}

bool is_plain_layer_norm(const Value& value) {
  const auto spans_row = [&](const Value& weight) {
    return !weight || (weight.rank() == 1 && weight.dim(0) == value.dim(-1));
  };
  return value.is("LayerNormalization") && value.node().outputs.size() == 1 &&
         spans_last_axis(value) && spans_row(value.operand(1)) && spans_row(value.operand(2));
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

Value before_reshaping(Value value) {
  while (is_reshaping(value) && value.operand(0).info().has_rank) value = Value(value.operand(0));
  return value;
}

bool is_empty(const Value& value) {
  return std::find(value.shape().begin(), value.shape().end(), Dim(0)) != value.shape().end();
}

std::optional<Dim> exact_quotient(const Dim& dividend, const Dim& divisor) {
  if (divisor == 0) return std::nullopt;
  Dim quotient = floor_div(dividend, divisor);
  return quotient * divisor == dividend ? std::optional(std::move(quotient)) : std::nullopt;
}

std::optional<double> number_in(const Value& value) {
  const Tensor& tensor = value.tensor();
  if (!tensor || tensor.dtype() != DType::kFloat32 || tensor.count() != 1) return std::nullopt;
  return *tensor.data<float>();
}

Value as_row(const Value& constant, const Value& x) {
  const Tensor& tensor = constant.tensor();
  if (!tensor || tensor.rank() == 0 || tensor.rank() > x.rank()) return {};
  if (x.dim(-1) != tensor.dim(-1) || tensor.count() != tensor.dim(-1)) return {};
  return Value::constant(tensor.reshaped({tensor.count()}));
}

std::optional<Scaled> as_scaled(const Value& value) {
  const bool divides = value.is("Div");
  if (!divides && !value.is("Mul")) return std::nullopt;
  const int side = divides || number_in(value.operand(1)) ? 1 : 0;
  const Value& x = value.operand(1 - side);
  const auto number = number_in(value.operand(side));
  if (!number || !std::isnormal(*number) || x.rank() != value.rank()) return std::nullopt;
  return Scaled{x, divides ? 1 / *number : *number};
}

std::optional<Ints> slice_origin(const Value& slice) {
  const auto listed = [&](int input) { return slice.operand(input).tensor().to_vector<int64_t>(); };
  for (const int input : {1, 3, 4}) {
    if (slice.operand(input) && !slice.operand(input).tensor()) return std::nullopt;
  }
  const Ints starts = listed(1);
  if (slice.operand(4) && listed(4) != Ints(starts.size(), 1)) return std::nullopt;
  Ints origin(slice.rank(), 0);
  for (int64_t i = 0; i < std::ssize(starts); ++i) {
    if (starts[i] == 0) continue;
    const int axis = normalise_axis(slice.operand(3) ? listed(3)[i] : i, slice.rank());
    const Dim& whole = slice.operand(0).dim(axis);
    if (!whole.is_number()) return std::nullopt;
    const int64_t size = whole.number();
    origin[axis] = std::clamp<int64_t>(starts[i] < 0 ? starts[i] + size : starts[i], 0, size);
  }
  return origin;
}

}  // namespace tapetum
