#include "backends/tenstorrent/plan/movement.h"

#include <algorithm>

#include "backends/tenstorrent/rules/rules.h"
#include "compiler/patterns.h"
#include "compiler/sizes.h"

namespace tapetum::tenstorrent {
namespace {

int axis_attribute(const Value& value) {
  return normalise_axis(value.attributes().get<int64_t>("axis", 0), value.rank());
}

Ints listed_or(const Tensor& list, Ints otherwise) {
  return list ? list.to_vector<int64_t>() : std::move(otherwise);
}

Ints first_axes(size_t count) {
  Ints axes(count);
  for (size_t i = 0; i < count; ++i) axes[i] = static_cast<int64_t>(i);
  return axes;
}

Array lower_slice(Site& site) {
  const Shape shape = site.shape();
  const Ints starts = site.constant(1).to_vector<int64_t>();
  const Ints axes = listed_or(site.constant(3), first_axes(starts.size()));
  const Ints steps = listed_or(site.constant(4), Ints(starts.size(), 1));
  Array x = site.operand(0);
  for (size_t i = 0; i < starts.size(); ++i) {
    const int axis = normalise_axis(axes[i], x.rank());
    if (steps[i] < 0) throw Declined("TT-NN does not slice backwards");
    if (starts[i] < 0) site.require_whole(site.value.operand(0), axis);
    const int64_t begin = std::max<int64_t>(starts[i] < 0 ? starts[i] + x.dim(axis) : starts[i], 0);
    x = slice(site.out, x, axis, begin, shape[axis], shape[axis] == 1 ? 1 : steps[i]);
  }
  return x;
}

Array lower_split(Site& site) {
  const int axis = axis_attribute(site.value);
  site.require_whole(site.value.operand(0), axis);
  int64_t begin = 0;
  for (int i = 0; i < site.value.index(); ++i) begin += site.shape(site.value.sibling(i))[axis];
  return slice(site.out, site.operand(0), axis, begin, site.shape()[axis]);
}

Array lower_concat(Site& site) {
  const int axis = axis_attribute(site.value);
  const std::vector<Value>& inputs = site.value.node().inputs;
  std::vector<Array> parts;
  for (const Value& input : inputs) {
    if (&input != &inputs.back()) site.require_whole(input, axis);
    if (!is_empty(input)) parts.push_back(site.array(input));
  }
  return concat(site.out, parts, axis);
}

Array lower_tile(Site& site) {
  const Shape shape = site.shape();
  Array x = site.operand(0);
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != x.dim(axis)) site.require_whole(site.value.operand(0), axis);
    x = repeat(site.out, x, axis, shape[axis] / x.dim(axis));
  }
  return x;
}

Array lower_pad(Site& site) {
  if (site.value.attributes().get<std::string>("mode", "constant") != "constant") {
    throw Declined("TT-NN pads only with a constant");
  }
  const Ints amounts = site.constant(1).to_vector<int64_t>();
  const Ints axes = listed_or(site.constant(3), first_axes(amounts.size() / 2));
  const double filler = site.constant(2) ? site.constant(2).to_vector<double>().at(0) : 0;
  Array x = site.operand(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = normalise_axis(axes[i], x.rank());
    const int64_t before = amounts[i];
    const int64_t after = amounts[axes.size() + i];
    if (before < 0 || after < 0) throw Declined("TT-NN does not crop as it pads");
    if (after > 0) site.require_whole(site.value.operand(0), axis);
    x = pad(site.out, x, axis, before, after, filler);
  }
  return x;
}

}  // namespace

void add_movement_rules(Rules& rules) {
  for (const std::string_view op : std::initializer_list<std::string_view>{
           "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze", kSymbolicReshape}) {
    rules[op] = [](Site& site) { return site.operand(0); };
  }
  rules["Concat"] = lower_concat;
  rules["Expand"] = [](Site& site) { return broadcast(site.out, site.operand(0), site.shape()); };
  rules["Pad"] = lower_pad;
  rules["Slice"] = lower_slice;
  rules["Split"] = lower_split;
  rules["Tile"] = lower_tile;
  rules["Transpose"] = [](Site& site) {
    return permute(site.out, site.operand(0), permutation_of(site.value));
  };
}

}  // namespace tapetum::tenstorrent
