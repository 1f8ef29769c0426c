#include "backends/onnxruntime/lower.h"

#include <algorithm>
#include <array>

#include "compiler/rewrite.h"
#include "graph/builder.h"
#include "graph/expand.h"

namespace tapetum::ort {
namespace {

/// Pairs of a height and a width.
struct Geometry {
  Shape image;
  Shape kernel;
  Shape result;
};

/// Where each tap of each output pixel falls before its offset, as GridSample's [1, taps, pixels,
/// 2].
Tensor resting_grid(const Geometry& sizes, const Attributes& attributes) {
  const Ints strides = attributes.get<Ints>("strides", {1, 1});
  const Ints dilations = attributes.get<Ints>("dilations", {1, 1});
  const Ints pads = attributes.get<Ints>("pads", {0, 0, 0, 0});
  const auto place = [&](int axis, int64_t position, int64_t tap) {
    const int64_t pixel = position * strides[axis] + tap * dilations[axis] - pads[axis];
    return static_cast<float>(2 * pixel + 1 - sizes.image[axis]) /
           static_cast<float>(sizes.image[axis]);
  };
  Tensor grid(DType::kFloat32, {1, element_count(sizes.kernel), element_count(sizes.result), 2});
  auto* next = grid.mutable_data<float>();
  for (int64_t tap = 0; tap < grid.dim(1); ++tap) {
    for (int64_t pixel = 0; pixel < grid.dim(2); ++pixel) {
      *next++ = place(1, pixel % sizes.result[1], tap % sizes.kernel[1]);
      *next++ = place(0, pixel / sizes.result[1], tap / sizes.kernel[1]);
    }
  }
  return grid;
}

std::optional<Shape> plane_of(const Value& x) { return to_shape(Dims{x.dim(2), x.dim(3)}); }

/// Samples every tap at once, which leaves a 1x1 convolution over channels times taps.
Value sample_deformed(const Value& value, const Surroundings& /*around*/) {
  if (!value.is("DeformConv") || value.dtype() != DType::kFloat32) return {};
  const Attributes& attributes = value.attributes();
  const auto image = plane_of(value.operand(0));
  const auto kernel = plane_of(value.operand(1));
  const auto result = plane_of(value);
  if (!image || !kernel || !result || attributes.get<int64_t>("offset_group", 1) != 1) return {};
  const int64_t taps = element_count(*kernel);
  const int64_t pixels = element_count(*result);

  // Offsets give the row first, and a grid the column.
  const Value offsets =
      op::gather(op::reshape(value.operand(2), {0, taps, 2, pixels}), op::ints({1, 0}), 2);
  const Value per_pixel = Value::constant(Tensor::vector<float>(
      {2 / static_cast<float>((*image)[1]), 2 / static_cast<float>((*image)[0])}));
  const Value grid = op::add(op::mul(op::transpose(offsets, {0, 1, 3, 2}), per_pixel),
                             Value::constant(resting_grid({*image, *kernel, *result}, attributes)));
  Value patches =
      make_node("GridSample", {value.operand(0), grid}, {}, value.node().operation.name);
  if (const Value& mask = value.operand(4)) {
    patches = op::mul(patches, op::reshape(mask, {0, 1, taps, pixels}));
  }
  return make_node("Conv",
                   {op::reshape(patches, {0, -1, (*result)[0], (*result)[1]}),
                    op::reshape(value.operand(1), {0, -1, 1, 1}), value.operand(3)},
                   {{"group", attributes.get<int64_t>("group", 1)}});
}

}  // namespace

Graph lower(const Graph& graph) {
  Graph standard = expand_fused(graph);
  const std::vector<Value> nodes = standard.nodes();
  const auto is_deformed = [](const Value& value) { return value.is("DeformConv"); };
  // Rewriting also folds the weights' transposes, which costs a copy of them all.
  if (std::none_of(nodes.begin(), nodes.end(), is_deformed)) return standard;
  return rewrite(std::move(standard), std::array<Rule, 1>{sample_deformed});
}

}  // namespace tapetum::ort
