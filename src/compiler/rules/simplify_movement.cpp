#include <algorithm>

#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "compiler/view.h"
#include "graph/builder.h"

namespace tapetum::rules {
namespace {

Value simplify_transpose(const Value& value, const Sizes& sizes) {
  const StridedView view = StridedView::trace(value);
  if (view.keeps_order()) return sizes.reshape(view.source, value.shape());
  const Value& x = value.operand(0);
  if (!x.is("Transpose")) return {};
  const Ints first = permutation_of(x);
  Ints order = permutation_of(value);
  for (int64_t& axis : order) axis = first[axis];
  const bool cancels = std::is_sorted(order.begin(), order.end());
  return cancels ? x.operand(0) : op::transpose(x.operand(0), order);
}

Value simplify_reshape(const Value& value, const Sizes& sizes) {
  const Value& x = value.operand(0);
  const bool computed = value.is("Reshape") && !value.operand(1).tensor();
  const bool may_improve = computed || before_reshaping(x) != x || x.shape() == value.shape();
  return may_improve ? sizes.reshape(x, value.shape()) : Value();
}

bool is_all_zeros(const Tensor& tensor) {
  return tensor && tensor.to_vector<int64_t>() == Ints(tensor.count(), 0);
}

/// Whether a gathering takes the one slice that there is.
bool gathers_everything(const Value& value) {
  if (!value.is("Gather") && !value.is("GatherND")) return false;
  const Tensor& indices = value.operand(1).tensor();
  if (!indices || indices.count() != (value.is("Gather") ? 1 : indices.dim(-1))) return false;
  return is_all_zeros(indices) && product(value.shape()) == product(value.operand(0).shape());
}

/// Whether the operator copies its first input, given that its result has the same type and shape.
bool may_only_copy(const Value& value) {
  if (value.is("Slice")) return slice_origin(value).has_value();
  if (value.is("Pad")) return is_all_zeros(value.operand(1).tensor());
  if (value.is("Dropout")) {
    return value.index() == 0 && (!value.operand(2) || is_all_zeros(value.operand(2).tensor()));
  }
  return value.is("Expand") || value.is("Tile") || value.is("Cast") || value.is("Split") ||
         value.is("Concat");
}

}  // namespace

Value simplify_movement(const Value& value, const Surroundings& around) {
  if (value.is("Transpose")) return simplify_transpose(value, around.sizes);
  if (is_reshaping(value)) return simplify_reshape(value, around.sizes);
  const Value& x = value.operand(0);
  if (gathers_everything(value)) return around.sizes.reshape(x, value.shape());
  return may_only_copy(value) && x.shape() == value.shape() && x.dtype() == value.dtype() ? x
                                                                                          : Value();
}

}  // namespace tapetum::rules
