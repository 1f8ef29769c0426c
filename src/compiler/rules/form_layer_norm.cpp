#include <numeric>

#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "graph/builder.h"

namespace tapetum::rules {
namespace {

bool is_power(const Value& value, double exponent) {
  return value.is("Pow") && number_in(value.operand(1)) == exponent;
}

/// v, where `value` is the square root of v.
Value under_root(const Value& value) {
  return value.is("Sqrt") || is_power(value, 0.5) ? value.operand(0) : Value();
}

/// v, where `value` is one over the square root of v.
Value under_inverse_root(const Value& value) {
  if (value.is("Reciprocal")) return under_root(value.operand(0));
  if (value.is("Div") && number_in(value.operand(0)) == 1) return under_root(value.operand(1));
  return is_power(value, -0.5) ? value.operand(0) : Value();
}

bool is_square_of(const Value& value, const Value& x) {
  return value.operand(0) == x &&
         (is_power(value, 2) || (value.is("Mul") && value.operand(1) == x));
}

/// The one axis that a mean reduces to size 1.
std::optional<int> mean_axis(const Value& value) {
  if (!value.is("ReduceMean") || value.rank() != value.operand(0).rank()) return std::nullopt;
  const Tensor& axes = value.operand(1).tensor();
  if (!axes || axes.count() != 1) return std::nullopt;
  return normalise_axis(axes.to_vector<int64_t>()[0], value.rank());
}

Value normalise(const Value& x, int axis, float epsilon, const std::string& name) {
  const int64_t size = x.dim(axis).number();
  const Value ones = Value::constant(Tensor::vector(std::vector<float>(size, 1)));
  if (axis == x.rank() - 1) return op::layer_norm(x, ones, {}, epsilon, name);
  Ints order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + axis);
  order.push_back(axis);
  return op::transpose(op::layer_norm(op::transpose(x, order), ones, {}, epsilon, name),
                       inverse_permutation(order));
}

/// `value` is `centred` over the square root of `spread`.
Value from_quotient(const Value& value, const Value& centred, const Value& spread) {
  // Past this, a vector of ones is more than a graph should be able to make us allocate.
  constexpr int64_t kWidest = 1 << 24;
  if (!centred.is("Sub") || !spread.is("Add")) return {};
  const Value& x = centred.operand(0);
  const Value& mean = centred.operand(1);
  const auto axis = mean_axis(mean);
  if (!axis || mean.operand(0) != x || x.shape() != value.shape() || is_empty(x)) return {};
  if (!x.dim(*axis).is_number() || x.dim(*axis).number() > kWidest) return {};
  const int side = number_in(spread.operand(1)) ? 1 : 0;
  const auto epsilon = number_in(spread.operand(side));
  const Value& variance = spread.operand(1 - side);
  if (!(epsilon >= 0) || mean_axis(variance) != axis ||
      !is_square_of(variance.operand(0), centred)) {
    return {};
  }
  return normalise(x, *axis, static_cast<float>(epsilon.value_or(0)), node_name(value));
}

/// Folds a product or sum with a constant row into the norm's own scale and bias.
Value gather_affine(const Value& value, const Value& norm, const Value& other, const Uses& uses) {
  if (!is_plain_layer_norm(norm) || !uses.single(norm)) return {};
  const Value row = as_row(other, norm);
  if (!row) return {};
  const Value& scale = norm.operand(1);
  const Value& bias = norm.operand(2);
  if (value.is("Add")) {
    return with_operands(norm, {norm.operand(0), scale, bias ? op::add(bias, row) : row});
  }
  return with_operands(norm,
                       {norm.operand(0), op::mul(scale, row), bias ? op::mul(bias, row) : bias});
}

}  // namespace

Value form_layer_norm(const Value& value, const Surroundings& around) {
  if (value.dtype() != DType::kFloat32) return {};
  if (value.is("Div")) return from_quotient(value, value.operand(0), under_root(value.operand(1)));
  if (!value.is("Mul") && !value.is("Add")) return {};
  for (const int side : {0, 1}) {
    const Value& one = value.operand(side);
    const Value& other = value.operand(1 - side);
    if (Value norm = gather_affine(value, one, other, around.uses)) return norm;
    if (!value.is("Mul")) continue;
    if (Value norm = from_quotient(value, one, under_inverse_root(other))) return norm;
  }
  return {};
}

}  // namespace tapetum::rules
