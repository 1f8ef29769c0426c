#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "compiler/view.h"

namespace tapetum::rules {

Value join_transposes(const Value& value, const Surroundings& around) {
  if (!value.is("Transpose")) return {};
  const Value& between = value.operand(0);
  const Value first = before_reshaping(between);
  if (!first.is("Transpose") || !around.uses.single(first) || !around.uses.single(between))
    return {};
  return StridedView::of(first.operand(0))
      .permuted(permutation_of(first))
      .reshaped(between.shape())
      .permuted(permutation_of(value))
      .build(around.sizes);
}

}  // namespace tapetum::rules
