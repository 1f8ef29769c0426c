#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "graph/builder.h"
#include "graph/operators/fused.h"

namespace tapetum::rules {

Value merge_linears(const Value& value, const Surroundings& around) {
  const auto is_linear = [](const Value& v) { return v.is(fused::kLinear) && is_tokenwise(v); };
  const Value& first = value.operand(0);
  if (!is_linear(value) || !is_linear(first) || !around.uses.single(first)) return {};

  const int64_t in = first.operand(1).tensor().dim(1);
  const int64_t middle = first.operand(1).tensor().dim(0);
  const int64_t out = value.operand(1).tensor().dim(0);
  // The weights are multiplied by the plain reference, while the model loads.
  constexpr double kMostLoadWork = 5e7;
  if (static_cast<double>(in) * middle * out > kMostLoadWork) return {};
  if (in * out >= middle * (in + out)) return {};

  const Value& first_bias = first.operand(2);
  return with_operands(value,
                       {first.operand(0), op::matmul(value.operand(1), first.operand(1)),
                        first_bias ? with_first_operand(value, first_bias) : value.operand(2)});
}

}  // namespace tapetum::rules
