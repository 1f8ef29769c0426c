#include <algorithm>

#include "graph/operators/families.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"
#include "graph/operators/strides.h"
#include "graph/operators/symbols.h"

namespace tapetum::operators {
namespace {

Ints permutation(const Attributes& attributes, int rank) {
  Ints order = every_axis(rank);
  if (!attributes.has("perm")) return {order.rbegin(), order.rend()};
  const auto& given = attributes.get<Ints>("perm");
  if (!std::is_permutation(order.begin(), order.end(), given.begin(), given.end())) {
    fail<ModelError>("perm must name each of the {} axes once, not {}", rank, to_string(given));
  }
  return given;
}

template <class T>
std::vector<T> permuted(const std::vector<T>& items, const Attributes& attributes) {
  std::vector<T> result;
  for (const int64_t axis : permutation(attributes, items.size())) result.push_back(items[axis]);
  return result;
}

Infos transpose_rule(const ShapeArguments& in) {
  return {{in[0].dtype, permuted(in[0].shape, in.attributes)}};
}

void transpose(const DataArguments& in, Outputs out) {
  copy_strided(in[0], out[0].shape(), permuted(strides_of(in[0].shape()), in.attributes), 0,
               out[0]);
}

Infos expand_rule(const ShapeArguments& in) {
  const Dims sizes = listed_sizes(in[1], list_length(in[1], "the shape"), "each size");
  return {{in[0].dtype, broadcast(in[0].shape, sizes)}};
}

void expand(const DataArguments& in, Outputs out) {
  copy_strided(in[0], out[0].shape(), broadcast_strides(in[0].shape(), out[0].rank()), 0, out[0]);
}

Infos tile_rule(const ShapeArguments& in) {
  expect_shape(in[1], {in[0].rank()}, "the repeats");
  Dims shape = listed_sizes(in[1], list_length(in[1], "the repeats"), "each repeat");
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] * in[0].shape[axis];
  return {{in[0].dtype, shape}};
}

void tile(const DataArguments& in, Outputs out) {
  if (out[0].count() == 0) return;
  // Each axis becomes two: the repeat, which does not move in the input, and the axis itself.
  const Ints input_strides = strides_of(in[0].shape());
  Shape shape;
  Ints strides;
  for (int axis = 0; axis < in[0].rank(); ++axis) {
    shape.insert(shape.end(), {in[1].data<int64_t>()[axis], in[0].dim(axis)});
    strides.insert(strides.end(), {0, input_strides[axis]});
  }
  copy_strided(in[0], shape, strides, 0, out[0]);
}

Infos concat_rule(const ShapeArguments& in) {
  const int axis = normalise_axis(in.attributes.get<int64_t>("axis"), in[0].rank());
  Dims shape = in[0].shape;
  for (const TensorInfo& part : in.inputs.subspan(1)) {
    if (!part) fail<ModelError>("a part is missing");
    expect_dtype(part, in[0].dtype, "every part, like the first,");
    expect_rank(part, in[0].rank(), "every part, like the first,");
    for (int i = 0; i < part.rank(); ++i) {
      shape[i] = i == axis ? shape[i] + part.shape[i]
                           : unify(shape[i], part.shape[i], "the parts' other sizes");
    }
  }
  return {{in[0].dtype, shape}};
}

/// Calls `copy(part, offset in the part, offset in the whole, length)`, all in bytes, for each run
/// that `whole` shares with the parts it is cut into along `axis`.
template <class Copy>
void for_each_shared_run(const Tensor& whole, std::span<const Tensor> parts, int64_t axis,
                         Copy copy) {
  if (whole.count() == 0) return;
  const int64_t blocks = AroundAxis(whole.shape(), axis).outer;
  Ints lengths;
  for (const Tensor& part : parts) lengths.push_back(part.byte_size() / blocks);
  int64_t offset = 0;
  for (int64_t block = 0; block < blocks; ++block) {
    for (size_t part = 0; part < parts.size(); ++part) {
      copy(part, block * lengths[part], offset, lengths[part]);
      offset += lengths[part];
    }
  }
}

void concat(const DataArguments& in, Outputs out) {
  for_each_shared_run(out[0], in.inputs, in.attributes.get<int64_t>("axis"),
                      [&](size_t part, int64_t from, int64_t to, int64_t length) {
                        std::copy_n(in[part].bytes() + from, length, out[0].mutable_bytes() + to);
                      });
}

Dims split_sizes(const ShapeArguments& in, const Dim& whole) {
  const int count = in.output_count;
  expect_at_least(count, 1, "the number of outputs");
  if (static_cast<bool>(in[1]) == in.attributes.has("num_outputs")) {
    fail<ModelError>("give either the sizes of the parts or num_outputs");
  }
  if (in[1]) {
    expect_dtype(in[1], DType::kInt64, "the sizes of the parts");
    expect_shape(in[1], {count}, "the sizes of the parts");
    return listed_sizes(in[1], count, "each part's size");
  }
  unify(in.attributes.get<int64_t>("num_outputs"), count, "num_outputs and the outputs");
  Dims sizes(count, divide_up(whole, count));
  sizes.back() = whole - sizes[0] * (count - 1);
  expect_at_least(sizes.back(), 0, "the last part's size");
  return sizes;
}

Infos split_rule(const ShapeArguments& in) {
  const int axis = normalise_axis(in.attributes.get<int64_t>("axis", 0), in[0].rank());
  Infos parts;
  Dim total = 0;
  for (const Dim& size : split_sizes(in, in[0].shape[axis])) {
    parts.emplace_back(in[0].dtype, in[0].shape).shape[axis] = size;
    total = total + size;
  }
  unify(total, in[0].shape[axis], "the sizes of the parts together and of the whole");
  return parts;
}

void split(const DataArguments& in, Outputs out) {
  for_each_shared_run(in[0], out, in.attributes.get<int64_t>("axis", 0),
                      [&](size_t part, int64_t to, int64_t from, int64_t length) {
                        std::copy_n(in[0].bytes() + from, length, out[part].mutable_bytes() + to);
                      });
}

}  // namespace

Family movement_family() {
  return {
      moving<concat_rule, concat>("Concat", 1),
      moving<expand_rule, expand, 0>("Expand", 2),
      moving<split_rule, split, 0>("Split", 1),
      moving<tile_rule, tile, 0>("Tile", 2),
      moving<transpose_rule, transpose, 0>("Transpose", 1),
  };
}

}  // namespace tapetum::operators
