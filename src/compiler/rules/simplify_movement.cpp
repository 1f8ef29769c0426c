#include <algorithm>

#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "graph/builder.h"

namespace tapetum::rules {
namespace {

Value simplify_transpose(const Value& value) {
  const Value& x = value.operand(0);
  Ints order = permutation_of(value);
  if (x.is("Transpose")) {
    const Ints first = permutation_of(x);
    for (int64_t& axis : order) axis = first[axis];
    const bool cancels = std::is_sorted(order.begin(), order.end());
    return cancels ? x.operand(0) : op::transpose(x.operand(0), order);
  }
  std::erase_if(order, [&](int64_t axis) { return x.dim(axis) == 1; });
  return std::is_sorted(order.begin(), order.end()) ? try_reshape(x, value.shape()) : Value();
}

Value simplify_reshape(const Value& value) {
  const Value& x = value.operand(0);
  if (x.shape() == value.shape()) return x;
  if (is_reshaping(x)) return try_reshape(x.operand(0), value.shape());
  // A target computed from other shapes may be expressible as a constant.
  const bool computed = value.is("Reshape") && !value.operand(1).tensor();
  return computed ? try_reshape(x, value.shape()) : Value();
}

}  // namespace

Value simplify_movement(const Value& value, const Uses& /*uses*/) {
  if (value.is("Transpose")) return simplify_transpose(value);
  if (is_reshaping(value)) return simplify_reshape(value);
  const Value& x = value.operand(0);
  const bool may_do_nothing = value.is("Expand") || value.is("Tile") || value.is("Cast") ||
                              (value.is("Concat") && value.node().inputs.size() == 1);
  return may_do_nothing && x.shape() == value.shape() && x.dtype() == value.dtype() ? x : Value();
}

}  // namespace tapetum::rules
