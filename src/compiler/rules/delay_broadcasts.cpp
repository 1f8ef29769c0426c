#include <algorithm>
#include <cstring>

#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "compiler/view.h"
#include "graph/builder.h"
#include "graph/operators/references.h"

namespace tapetum::rules {
namespace {

/// An Expand or Tile as a view; tests false unless it only stretches axes of size 1.
StridedView stretching(const Value& value) {
  return StridedView::of(value.operand(0)).broadcast(value.shape());
}

/// What an Expand repeats, with the same rank.
Value unexpanded(const Value& value, const Sizes& sizes) {
  return value.is("Expand") ? stretching(value).compacted().build(sizes) : Value();
}

/// The constant with size 1 along each axis where it only repeats and `other` has the full size.
Value without_repeats(const Value& constant, const Value& other) {
  Tensor tensor = constant.tensor();
  if (!tensor || tensor.count() <= kSmallTensor) return {};
  for (int axis = -std::min(tensor.rank(), other.rank()); axis < 0; ++axis) {
    if (tensor.dim(axis) == 1 || other.dim(axis) != tensor.dim(axis)) continue;
    const operators::AroundAxis sizes(tensor.shape(), axis);
    const size_t slice = sizes.inner * size_of(tensor.dtype());
    bool repeats = true;
    for (int64_t block = 0; repeats && block < sizes.outer; ++block) {
      const std::byte* first = tensor.bytes() + block * sizes.length * slice;
      repeats = std::memcmp(first, first + slice, (sizes.length - 1) * slice) == 0;
    }
    if (!repeats) continue;
    const Value slicing = op::slice(Value::constant(tensor), axis, 0, 1);
    std::vector<Tensor> inputs;
    for (const Value& input : slicing.node().inputs) inputs.push_back(input.tensor());
    tensor = slicing.node().operation.evaluate(inputs)[0];
  }
  return tensor.count() < constant.tensor().count() ? Value::constant(tensor) : Value();
}

Value broadcast_after_binary(const Value& value, const Sizes& sizes) {
  for (const int side : {0, 1}) {
    std::vector<Value> operands = value.node().inputs;
    Value smaller = unexpanded(operands[side], sizes);
    if (!smaller) smaller = without_repeats(operands[side], operands[1 - side]);
    if (!smaller) continue;
    operands[side] = smaller;
    const Value result = with_operands(value, std::move(operands));
    if (StridedView::of(result).broadcast(value.shape()))
      return sizes.expand(result, value.shape());
  }
  return {};
}

/// A reshape may come first unless it joins an axis that repeats with one that does not.
Value through_reshape(const Value& value, const Sizes& sizes) {
  const StridedView once = stretching(value.operand(0)).reshaped(value.shape()).compacted();
  return once.keeps_order() ? sizes.expand(once.build(sizes), value.shape()) : Value();
}

bool works_along_last_axis(const Value& value) {
  if (value.is("LayerNormalization")) return is_plain_layer_norm(value);
  return is_tokenwise(value) && value.node().outputs.size() == 1;
}

}  // namespace

Value delay_broadcasts(const Value& value, const Surroundings& around) {
  const Sizes& sizes = around.sizes;
  if (is_binary_elementwise(value)) return broadcast_after_binary(value, sizes);
  const Value& x = value.operand(0);
  if (value.is("Tile")) return stretching(value) ? sizes.expand(x, value.shape()) : Value();
  if (!x.is("Expand")) return {};
  if (is_reshaping(value)) return through_reshape(value, sizes);

  const Value once = unexpanded(x, sizes);
  if (!once) return {};
  if (value.is("Expand")) return stretching(value) ? sizes.expand(once, value.shape()) : Value();
  const bool commutes = value.is("Transpose") || is_unary_elementwise(value) ||
                        (works_along_last_axis(value) && once.dim(-1) == x.dim(-1));
  return commutes ? sizes.expand(with_first_operand(value, once), value.shape()) : Value();
}

}  // namespace tapetum::rules
