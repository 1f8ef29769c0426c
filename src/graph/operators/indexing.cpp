#include <algorithm>

#include "graph/operators/families.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"
#include "graph/operators/strides.h"
#include "graph/operators/symbols.h"

namespace tapetum::operators {
namespace {
namespace indexing_ops {

/// More than any tensor's size, yet safe to add to.
constexpr int64_t kBeyond = int64_t{1} << 50;

Infos gather_rule(const ShapeArguments& in) {
  expect_indices(in[1], "the indices");
  const int axis = normalise_axis(in.attributes.get<int64_t>("axis", 0), in[0].rank());
  Dims shape = in[0].shape;
  shape.insert(shape.erase(shape.begin() + axis), in[1].shape.begin(), in[1].shape.end());
  return {{in[0].dtype, shape}};
}

void gather(const DataArguments& in, Outputs out) {
  const int axis = normalise_axis(in.attributes.get<int64_t>("axis", 0), in[0].rank());
  take(in[0], axis, resolve_indices(in[1], in[0].dim(axis)), out[0]);
}

/// What a slice takes from one axis.
struct Range {
  Dim first;
  Dim count;
  int64_t step = 1;
};

Range unknown_range() { return {Dim::unknown(), Dim::unknown()}; }

/// A bound counted from the start, moved up by `shift`, and kept from `lowest` to `size`.
Dim clamp_bound(const Dim& bound, const Dim& size, int64_t shift, int64_t lowest) {
  if (bound.is_number() && bound.number() >= kBeyond) return size;
  if (bound.is_number() && bound.number() <= -kBeyond) return min(lowest, size);
  return min(max((bound.is_nonnegative() ? bound : bound + size) + shift, lowest), size);
}

Range slice_range(const Dim& size, const Dim& start, const Dim& end, const Dim& given_step) {
  if (given_step == 0) fail<ModelError>("a step is 0");
  const auto has_known_sign = [](const Dim& dim) {
    return dim.is_number() || dim.is_nonnegative();
  };
  if (!given_step.is_number() || !has_known_sign(start) || !has_known_sign(end)) {
    return unknown_range();
  }
  const int64_t step = std::clamp(given_step.number(), -kBeyond, kBeyond);
  if (step > 0) {
    const Dim first = clamp_bound(start, size, 0, 0);
    return {first, divide_up(max(clamp_bound(end, size, 0, 0) - first, 0), step), step};
  }
  // Going backwards a bound may be -1, which no symbol stands for, so both are shifted up by one.
  const Dim first = clamp_bound(start, size, 1, 1);
  return {first - 1, divide_up(max(first - clamp_bound(end, size, 1, 0), 0), -step), step};
}

enum SliceInput { kData, kStarts, kEnds, kAxes, kSteps };

/// One for each axis of the data.
std::vector<Range> slice_ranges(const ShapeArguments& in) {
  const Dims& shape = in[kData].shape;
  std::vector<Range> ranges;
  if (in[kAxes] && !in[kAxes].constant) {
    std::generate_n(std::back_inserter(ranges), shape.size(), unknown_range);
    return ranges;
  }
  for (const Dim& size : shape) ranges.push_back({0, size});
  const int64_t count = in[kAxes] ? in[kAxes].constant.count() : in[kStarts].dim(0).number();
  expect_rank_at_least(in[kData], std::min<int64_t>(count, INT32_MAX), "the data");
  const Ints axes = normalise_axes(
      in[kAxes] ? in[kAxes].constant.to_vector<int64_t>() : every_axis(count), in[kData].rank());
  const auto starts = elements_of(in[kStarts]);
  const auto ends = elements_of(in[kEnds]);
  const auto steps = in[kSteps] ? elements_of(in[kSteps]) : Dims(count, 1);
  for (int64_t i = 0; i < count; ++i) {
    ranges[axes[i]] = starts && ends && steps
                          ? slice_range(shape[axes[i]], (*starts)[i], (*ends)[i], (*steps)[i])
                          : unknown_range();
  }
  return ranges;
}

Infos slice_rule(const ShapeArguments& in) {
  expect_rank(in[kStarts], 1, "the starts");
  Dim length = in[kStarts].dim(0);
  for (const int list : {kStarts, kEnds, kAxes, kSteps}) {
    if (!in[list]) continue;
    expect_indices(in[list], "starts, ends, axes and steps");
    expect_rank(in[list], 1, "starts, ends, axes and steps");
    length = unify(length, in[list].dim(0), "the lengths of starts, ends, axes and steps");
  }
  const std::vector<Range> ranges = slice_ranges(in);
  Dims shape;
  shape.reserve(ranges.size());
  for (const Range& range : ranges) shape.push_back(range.count);
  return {{in[kData].dtype, shape}};
}

void slice(const DataArguments& in, Outputs out) {
  const Infos infos = infos_of(in.inputs);
  const std::vector<Range> ranges = slice_ranges({infos, in.attributes, in.output_count});
  Ints strides = strides_of(in[kData].shape());
  int64_t offset = 0;
  for (size_t axis = 0; axis < ranges.size(); ++axis) {
    offset += ranges[axis].first.number() * strides[axis];
    // A step that is never taken may be too large to multiply.
    if (ranges[axis].count.number() > 1) strides[axis] *= ranges[axis].step;
  }
  copy_strided(in[kData], out[0].shape(), strides, offset, out[0]);
}

}  // namespace indexing_ops
}  // namespace

Family indexing_family() {
  using namespace indexing_ops;
  return {
      moving<gather_rule, gather, 0>("Gather", 2),
      moving<slice_rule, slice, kData>("Slice", 3),
  };
}

}  // namespace tapetum::operators
