#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "graph/builder.h"
#include "graph/operators/fused.h"

namespace tapetum::rules {
namespace {

Value swapped(const Value& matrix, bool swap) {
  return swap ? op::transpose(matrix, {1, 0}) : matrix;
}
Value scaled(const Value& x, float scale) { return scale == 1 ? x : op::mul(x, op::scalar(scale)); }

Value from_gemm(const Value& gemm) {
  const Attributes& given = gemm.attributes();
  const bool swaps_left = given.get<int64_t>("transA", 0) != 0;
  if (swaps_left && gemm.operand(0).rank() != 2) return {};
  const Value left = swapped(gemm.operand(0), swaps_left);
  const Value right = scaled(gemm.operand(1), given.get<float>("alpha", 1));
  const bool is_transposed = given.get<int64_t>("transB", 0) != 0;
  const Value product = gemm.operand(1).tensor()
                            ? op::linear(left, swapped(right, !is_transposed), {}, node_name(gemm))
                            : op::matmul(left, swapped(right, is_transposed));
  const Value& addend = gemm.operand(2);
  return addend ? op::add(product, scaled(addend, given.get<float>("beta", 1))) : product;
}

bool is_own_linear(const Value& value, const Uses& uses) {
  return value.is(fused::kLinear) && is_tokenwise(value) && uses.single(value);
}

Value add_to_bias(const Value& linear, const Value& addend, const Uses& uses) {
  const Value row = is_own_linear(linear, uses) ? as_row(addend, linear) : Value();
  if (!row) return {};
  const Value& bias = linear.operand(2);
  return with_operands(linear,
                       {linear.operand(0), linear.operand(1), bias ? op::add(bias, row) : row});
}

Value reshape_first(const Value& value, const Surroundings& around) {
  const Value& linear = value.operand(0);
  if (!is_own_linear(linear, around.uses) || is_empty(linear) || value.rank() == 0 ||
      value.dim(-1) != linear.dim(-1)) {
    return {};
  }
  Dims shape = value.shape();
  shape.back() = linear.operand(0).dim(-1);
  const Value rows = around.sizes.reshape(linear.operand(0), shape);
  return rows ? with_first_operand(linear, rows) : rows;
}

}  // namespace

Value form_linear(const Value& value, const Surroundings& around) {
  if (value.dtype() != DType::kFloat32) return {};
  if (value.is("Gemm")) return from_gemm(value);
  if (is_reshaping(value)) return reshape_first(value, around);
  const Value& left = value.operand(0);
  const Value& right = value.operand(1);
  if (value.is("MatMul") && right.tensor() && right.rank() == 2) {
    return op::linear(left, swapped(right, true), {}, node_name(value));
  }
  if (!value.is("Add")) return {};
  return right.tensor() ? add_to_bias(left, right, around.uses)
                        : add_to_bias(right, left, around.uses);
}

}  // namespace tapetum::rules
