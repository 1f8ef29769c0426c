#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "compiler/view.h"
#include "graph/operators/fused.h"

namespace tapetum::rules {
namespace {

/// Consecutive indices along one axis.
struct Part {
  int axis;
  Dim begin;
  Dim size;
};

int axis_of(const Value& value) {
  return normalise_axis(value.attributes().get<int64_t>("axis", 0), value.operand(0).rank());
}

Part split_part(const Value& value) {
  const int axis = axis_of(value);
  Dim begin = 0;
  for (int part = 0; part < value.index(); ++part) begin = begin + value.sibling(part).dim(axis);
  return {axis, begin, value.dim(axis)};
}

std::optional<Part> gathered_part(const Value& value) {
  const Tensor& indices = value.operand(1).tensor();
  if (!indices || indices.count() != 1) return std::nullopt;
  const int axis = axis_of(value);
  const int64_t index = indices.to_vector<int64_t>()[0];
  return Part{axis, index < 0 ? value.operand(0).dim(axis) + index : index, 1};
}

std::optional<Part> sliced_part(const Value& value) {
  const auto origin = slice_origin(value);
  std::optional<Part> part;
  for (int axis = 0; origin && axis < value.rank(); ++axis) {
    if (value.dim(axis) == value.operand(0).dim(axis)) continue;
    if (part) return std::nullopt;
    part = Part{axis, (*origin)[axis], value.dim(axis)};
  }
  return part;
}

std::optional<Part> part_taken(const Value& value) {
  if (value.is("Split")) return split_part(value);
  if (value.is("Gather")) return gathered_part(value);
  return value.is("Slice") ? sliced_part(value) : std::nullopt;
}

/// Whether `source` is needed only for parts of `x`, which is a view of it.
bool is_only_taken_apart(Value x, const Value& source, const Uses& uses) {
  if (!uses.only_in_parts(x)) return false;
  while (x != source) {
    x = Value(x.operand(0));
    if (!uses.single(x)) return false;
  }
  return true;
}

Value with_columns(const Value& linear, int64_t begin, int64_t end) {
  const auto columns_of = [&](const Value& whole) {
    return whole ? Value::constant(whole.tensor().rows(begin, end)) : whole;
  };
  return with_operands(
      linear, {linear.operand(0), columns_of(linear.operand(1)), columns_of(linear.operand(2))});
}

/// The part as a view of a narrower Linear, if the slowest digit of its axis counts whole runs of
/// columns and the part is a range of that digit.
StridedView narrowed(StridedView view, const Part& part) {
  const Value& linear = view.source;
  const Dim columns = linear.dim(-1);
  const Dim whole = view.shape()[part.axis];
  Axis& axis = view.axes[part.axis];
  if (axis.empty() || axis[0].size * axis[0].stride != columns) return {};
  const Dim step = floor_div(whole, axis[0].size);
  const auto first = exact_quotient(part.begin, step);
  const auto count = exact_quotient(part.size, step);
  if (!first || !count || !to_shape(Dims{*first, *count})) return {};
  const int64_t begin = (*first * axis[0].stride).number();
  const int64_t width = (*count * axis[0].stride).number();
  if (begin < 0 || width == 0 || begin + width > columns.number()) return {};

  axis[0].size = *count;
  for (Axis& digits : view.axes) {
    for (Factor& factor : digits) {
      if (const auto rows = exact_quotient(factor.stride, columns)) factor.stride = *rows * width;
    }
  }
  view.source = with_columns(linear, begin, begin + width);
  return view;
}

}  // namespace

Value narrow_linear(const Value& value, const Surroundings& around) {
  const auto part = part_taken(value);
  if (!part) return {};
  const Value& x = value.operand(0);
  const StridedView view = StridedView::trace(x);
  if (!view.source.is(fused::kLinear) || !is_tokenwise(view.source) ||
      !is_only_taken_apart(x, view.source, around.uses)) {
    return {};
  }
  return narrowed(view, *part).reshaped(value.shape()).build(around.sizes);
}

}  // namespace tapetum::rules
