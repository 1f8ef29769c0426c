#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "graph/builder.h"
#include "graph/operators/fused.h"

namespace tapetum::rules {
namespace {

Value add_to_bias(const Value& linear, const Value& addend, const Uses& uses) {
  if (!linear.is(fused::kLinear) || !is_tokenwise(linear) || !uses.single(linear)) return {};
  const Dim& columns = linear.dim(-1);
  if (!addend.tensor() || addend.rank() == 0 || addend.rank() > linear.rank()) return {};
  if (addend.dim(-1) != columns || product(addend.shape()) != columns) return {};
  const Value row = op::reshape(addend, {-1});
  const Value& bias = linear.operand(2);
  return with_operands(linear,
                       {linear.operand(0), linear.operand(1), bias ? op::add(bias, row) : row});
}

}  // namespace

Value form_linear(const Value& value, const Uses& uses) {
  const Value& left = value.operand(0);
  const Value& right = value.operand(1);
  if (value.is("MatMul") && value.dtype() == DType::kFloat32 && right.tensor() &&
      right.rank() == 2) {
    return op::linear(left, op::transpose(right, {1, 0}), {}, node_name(value));
  }
  if (!value.is("Add")) return {};
  return right.tensor() ? add_to_bias(left, right, uses) : add_to_bias(right, left, uses);
}

}  // namespace tapetum::rules
