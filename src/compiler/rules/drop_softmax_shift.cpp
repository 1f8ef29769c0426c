#include "compiler/patterns.h"
#include "compiler/rules/rules.h"

namespace tapetum::rules {

Value drop_softmax_shift(const Value& value, const Surroundings& /*around*/) {
  const Value& shifted = value.operand(0);
  if (!value.is("Softmax") || !shifted.is("Sub")) return {};
  const Value& scores = shifted.operand(0);
  const Value& largest = shifted.operand(1);
  if (!largest.is("ReduceMax") || largest.operand(0) != scores || largest.rank() != scores.rank()) {
    return {};
  }
  const bool is_uniform = largest.dim(value.attributes().get<int64_t>("axis", -1)) == 1;
  return is_uniform ? with_first_operand(value, scores) : Value();
}

}  // namespace tapetum::rules
