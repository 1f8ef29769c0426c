#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "graph/builder.h"
#include "graph/operators/fused.h"

namespace tapetum::rules {
namespace {

int indexed_axis(const Value& value) {
  return normalise_axis(value.attributes().get<int64_t>("axis", 0), value.operand(0).rank());
}

/// The indices as a vector, if they repeat across all of the data's other axes.
Value list_of_slices(const Value& value, const Sizes& sizes) {
  const Value& data = value.operand(0);
  const Value& indices = value.operand(1);
  if (!indices.is("Expand") || indices.operand(0).rank() != indices.rank()) return {};
  const Value& once = indices.operand(0);
  const int axis = indexed_axis(value);
  for (int i = 0; i < data.rank(); ++i) {
    const bool fits = i == axis ? once.dim(i) == indices.dim(i)
                                : once.dim(i) == 1 && indices.dim(i) == data.dim(i);
    if (!fits) return {};
  }
  return sizes.reshape(once, {once.dim(axis)});
}

Value gather_slices(const Value& value, const Sizes& sizes) {
  const Value list = list_of_slices(value, sizes);
  return list ? op::gather(value.operand(0), list, indexed_axis(value)) : list;
}

Value scatter_slices(const Value& value, const Sizes& sizes) {
  const Value list = indexed_axis(value) == 0 ? list_of_slices(value, sizes) : Value();
  if (!list) return {};
  return make_node("ScatterND", {value.operand(0), op::unsqueeze(list, 1), value.operand(2)},
                   {{"reduction", value.attributes().get<std::string>("reduction", "none")}},
                   node_name(value));
}

Value gather_first(const Value& value, const Uses& uses) {
  const Value& x = value.operand(0);
  const Value& indices = value.operand(1);
  // Constant indices pick a part, which other rules know better.
  if (indices.rank() != 1 || indices.tensor()) return {};
  const int axis = indexed_axis(value);
  if (x.is("Transpose")) {
    // A few slices are cheaper to transpose than the whole, and a slice of rows stays one.
    const int64_t stored = permutation_of(x)[axis];
    const Dim spared = x.dim(axis) - indices.dim(0);
    if (stored == x.rank() - 1 || !spared.is_nonnegative()) return {};
    return with_first_operand(x, op::gather(x.operand(0), indices, stored));
  }
  if (!x.is(fused::kLinear) || !is_tokenwise(x) || axis == x.rank() - 1 || !uses.single(x))
    return {};
  // Permuted or padded rows are narrower before the layer. Rows known to be more are not worth it.
  const Value& rows = x.operand(0);
  const Dim added = indices.dim(0) - x.dim(axis);
  const bool repeats_work = added != 0 && added.is_nonnegative();
  if (repeats_work || !(x.dim(-1) - rows.dim(-1) - 1).is_nonnegative()) return {};
  return with_first_operand(x, with_first_operand(value, rows));
}

}  // namespace

Value index_by_rows(const Value& value, const Surroundings& around) {
  if (value.is("GatherElements")) return gather_slices(value, around.sizes);
  if (value.is("ScatterElements")) return scatter_slices(value, around.sizes);
  return value.is("Gather") ? gather_first(value, around.uses) : Value();
}

}  // namespace tapetum::rules
