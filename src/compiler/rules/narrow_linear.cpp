#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "graph/operators/fused.h"

namespace tapetum::rules {

Value narrow_linear(const Value& value, const Uses& uses) {
  const Value& linear = value.operand(0);
  if (!value.is("Split") || !linear.is(fused::kLinear) || !is_tokenwise(linear)) return {};
  if (!is_tokenwise(value) || !uses.single(linear)) return {};

  Dim begin = 0;
  for (int part = 0; part < value.index(); ++part) begin = begin + value.sibling(part).dim(-1);
  const Dim end = begin + value.dim(-1);
  if (!begin.is_number() || !end.is_number()) return {};
  const auto columns_of = [&](const Value& whole) {
    return whole ? Value::constant(whole.tensor().rows(begin.number(), end.number())) : whole;
  };
  return with_operands(
      linear, {linear.operand(0), columns_of(linear.operand(1)), columns_of(linear.operand(2))});
}

}  // namespace tapetum::rules
