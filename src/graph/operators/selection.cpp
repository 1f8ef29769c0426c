#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "graph/operators/families.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"
#include "graph/operators/strides.h"

namespace tapetum::operators {
namespace {

// Where a size depends on the data, the rule works it out if the contents are known.

/// The row-major offsets of the elements that are not zero.
Ints nonzero_offsets(const Tensor& tensor) {
  const Tensor flags = tensor.cast(DType::kBool);
  const std::span<const bool> is_set = flags.values<bool>();
  Ints offsets;
  for (int64_t i = 0; i < flags.count(); ++i) {
    if (is_set[i]) offsets.push_back(i);
  }
  return offsets;
}

Dim nonzero_count(const TensorInfo& input) {
  return input.constant ? std::ssize(nonzero_offsets(input.constant)) : Dim::unknown();
}

Infos nonzero_rule(const ShapeArguments& in) {
  return {{DType::kInt64, {in[0].rank(), nonzero_count(in[0])}}};
}

void nonzero(const DataArguments& in, Outputs out) {
  const Ints offsets = nonzero_offsets(in[0]);
  const Ints strides = strides_of(in[0].shape());
  int64_t* result = out[0].mutable_data<int64_t>();
  for (int axis = 0; axis < in[0].rank(); ++axis) {
    for (const int64_t offset : offsets) *result++ = offset / strides[axis] % in[0].dim(axis);
  }
}

/// Without the attribute `axis`, Compress and Unique work on the flattened input.
Tensor along_axis(const Tensor& input, const Attributes& attributes) {
  return attributes.has("axis") ? input : input.reshaped({input.count()});
}

Dims shape_along_axis(const ShapeArguments& in) {
  return in.attributes.has("axis") ? in[0].shape : Dims{product(in[0].shape)};
}

Infos compress_rule(const ShapeArguments& in) {
  expect_dtype(in[1], DType::kBool, "the condition");
  expect_rank(in[1], 1, "the condition");
  Dims shape = shape_along_axis(in);
  shape[axis_attribute(in.attributes, shape.size(), 0)] = nonzero_count(in[1]);
  return {{in[0].dtype, shape}};
}

void compress(const DataArguments& in, Outputs out) {
  const Tensor x = along_axis(in[0], in.attributes);
  const int axis = axis_attribute(in.attributes, x.rank(), 0);
  take(x, axis, resolve_indices(Tensor::vector(nonzero_offsets(in[1])), x.dim(axis)), out[0]);
}

/// Keys that compare as the elements do, with NaN above every number, so sorting needs one type.
Ints sort_keys(const Tensor& tensor) {
  if (!is_floating(tensor.dtype())) {
    Ints keys = tensor.to_vector<int64_t>();
    if (tensor.dtype() == DType::kUInt64) {
      for (int64_t& key : keys) key ^= INT64_MIN;
    }
    return keys;
  }
  Ints keys;
  keys.reserve(tensor.count());
  for (const double x : tensor.to_vector<double>()) {
    const auto size = std::bit_cast<int64_t>(std::abs(x));
    keys.push_back(std::isnan(x) ? INT64_MAX : (x < 0 ? -size : size));
  }
  return keys;
}

/// Groups of equal slices.
struct Groups {
  /// Each group's first slice.
  Ints firsts;
  /// Each slice's group.
  Ints members;
  Ints counts;
};

Groups group_slices(const Tensor& input, const Attributes& attributes) {
  const Tensor x = along_axis(input, attributes);
  const AroundAxis sizes(x.shape(), attributes.get<int64_t>("axis", 0));
  const Ints keys = sort_keys(x);
  const auto precedes = [&](int64_t a, int64_t b) {
    for (int64_t lane = 0; lane < sizes.outer * sizes.inner; ++lane) {
      const int64_t left = keys[sizes.offset(lane, a)];
      const int64_t right = keys[sizes.offset(lane, b)];
      if (left != right) return left < right;
    }
    return false;
  };
  Ints order = every_axis(sizes.length);
  std::stable_sort(order.begin(), order.end(), precedes);
  Groups groups{{}, Ints(sizes.length), {}};
  for (const int64_t slice : order) {
    if (groups.firsts.empty() || precedes(groups.firsts.back(), slice)) {
      groups.firsts.push_back(slice);
    }
    groups.members[slice] = groups.firsts.back();
  }
  if (!flag_attribute(attributes, "sorted", true)) {
    std::sort(groups.firsts.begin(), groups.firsts.end());
  }
  // So far a member names its group by the first slice.
  Ints numbers(sizes.length);
  for (size_t group = 0; group < groups.firsts.size(); ++group)
    numbers[groups.firsts[group]] = group;
  groups.counts.resize(groups.firsts.size());
  for (int64_t& member : groups.members) {
    member = numbers[member];
    ++groups.counts[member];
  }
  return groups;
}

Infos unique_rule(const ShapeArguments& in) {
  Dims shape = shape_along_axis(in);
  const Dim count = in[0].constant ? std::ssize(group_slices(in[0].constant, in.attributes).firsts)
                                   : Dim::unknown();
  const Dim slices = std::exchange(shape[axis_attribute(in.attributes, shape.size(), 0)], count);
  Infos outputs{{in[0].dtype, shape},
                {DType::kInt64, {count}},
                {DType::kInt64, {slices}},
                {DType::kInt64, {count}}};
  outputs.resize(std::clamp(in.output_count, 1, 4));
  return outputs;
}

void unique(const DataArguments& in, Outputs out) {
  const Groups groups = group_slices(in[0], in.attributes);
  take(along_axis(in[0], in.attributes), in.attributes.get<int64_t>("axis", 0), groups.firsts,
       out[0]);
  if (out.size() > 1) store(Tensor::vector(groups.firsts), out[1]);
  if (out.size() > 2) store(Tensor::vector(groups.members), out[2]);
  if (out.size() > 3) store(Tensor::vector(groups.counts), out[3]);
}

Infos top_k_rule(const ShapeArguments& in) {
  expect_numeric(in[0], "the input");
  expect_dtype(in[1], DType::kInt64, "K");
  expect_single(in[1], "K");
  Dims shape = in[0].shape;
  const Dim count = listed_sizes(in[1], 1, "K")[0];
  const Dim size = std::exchange(shape[axis_attribute(in.attributes, in[0].rank(), -1)], count);
  if (count.is_number()) expect_at_least(size, count.number(), "the size of the axis, for this K,");
  return {{in[0].dtype, shape}, {DType::kInt64, shape}};
}

/// Of equal elements, the earlier comes first.
void top_k(const DataArguments& in, Outputs out) {
  if (out[0].count() == 0) return;
  const int64_t axis = in.attributes.get<int64_t>("axis", -1);
  const bool largest = flag_attribute(in.attributes, "largest", true);
  const AroundAxis from(in[0].shape(), axis);
  const AroundAxis to(out[0].shape(), axis);
  const Ints keys = sort_keys(in[0]);
  std::vector<std::pair<int64_t, int64_t>> ranking(from.length);
  for (int64_t lane = 0; lane < from.outer * from.inner; ++lane) {
    for (int64_t i = 0; i < from.length; ++i) {
      const int64_t key = keys[from.offset(lane, i)];
      ranking[i] = {largest ? ~key : key, i};
    }
    std::partial_sort(ranking.begin(), ranking.begin() + to.length, ranking.end());
    for (int64_t i = 0; i < to.length; ++i) {
      out[1].mutable_data<int64_t>()[to.offset(lane, i)] = ranking[i].second;
    }
  }
  store(compute("GatherElements", {in[0], out[1]}, {{"axis", axis}}), out[0]);
}

}  // namespace

Family selection_family() {
  return {
      {"Compress", 2, compress_rule, compress},
      {"NonZero", 1, nonzero_rule, nonzero},
      {"TopK", 2, top_k_rule, top_k},
      {"Unique", 1, unique_rule, unique},
  };
}

}  // namespace tapetum::operators
