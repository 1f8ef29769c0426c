#include "backends/onnxruntime/lower.h"

#include <algorithm>
#include <array>
#include <limits>

#include "compiler/rewrite.h"
#include "compiler/rules/rules.h"
#include "graph/builder.h"
#include "graph/expand.h"
#include "graph/operators/sparse.h"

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

/// TopK puts equal keys in their order too.
Value sort_by_top_k(const Value& value, const Surroundings& /*around*/) {
  if (!value.is(sparse::kArgsort)) return {};
  const Value& keys = value.operand(0);
  const Operation smallest{
      find_operator("TopK"), {{"largest", int64_t{0}}}, 2, value.node().operation.name};
  return make_node(smallest, {keys, op::shape_of(keys, 0, 1)}).sibling(1);
}

Value scatter_into(const Value& target, const Value& indices, const Value& updates,
                   const std::string& reduction, std::string name = {}) {
  return make_node("ScatterElements", {target, indices, updates}, {{"reduction", reduction}},
                   std::move(name));
}

/// Each row is scattered to its segment, which is the number of starts at or before it. Rows that
/// belong to none land in a spare segment at either end.
Value scatter_segments(const Value& value, const Surroundings& /*around*/) {
  if (!value.is(sparse::kSegmentCsr)) return {};
  const Value& x = value.operand(0);
  const Value& starts = value.operand(1);
  const Value zero = op::ints({0});
  const Value one = op::ints({1});
  const Value start_count = op::shape_of(starts, 0, 1);
  const Value marks = scatter_into(op::expand(zero, op::add(op::shape_of(x, 0, 1), one)), starts,
                                   op::expand(one, start_count), "add");
  const Value segments = op::slice(make_node("CumSum", {marks, op::squeeze(zero, 0)}), 0, 0, -1);

  const auto reduce = value.attributes().get<std::string>("reduce", "sum");
  const bool adds = reduce == "sum" || reduce == "mean";
  constexpr float kLargest = std::numeric_limits<float>::max();
  const Value neutral = op::scalar(adds ? 0 : reduce == "max" ? -kLargest : kLargest);
  const Value reduced = scatter_into(
      op::expand(neutral, op::concat({op::add(start_count, one), op::shape_of(x, 1, 2)}, 0)),
      op::expand(op::unsqueeze(segments, 1), op::shape_of(x, 0, 2)), x, adds ? "add" : reduce,
      value.node().operation.name);
  const Value result = op::slice(reduced, 0, 1, -1);
  const Value sizes = op::unsqueeze(
      op::cast(op::sub(op::slice(starts, 0, 1, INT32_MAX), op::slice(starts, 0, 0, -1)),
               DType::kFloat32),
      1);
  return op::where(op::equal(sizes, op::scalar(0)), op::scalar(0),
                   reduce == "mean" ? op::div(result, sizes) : result);
}

/// OpenVINO has no ScatterND that reduces.
Value scatter_by_elements(const Value& value, const Surroundings& /*around*/) {
  if (!value.is("ScatterND")) return {};
  const auto reduction = value.attributes().get<std::string>("reduction", "none");
  const Value& places = value.operand(1);
  const std::optional<Shape> shape = to_shape(value.shape());
  if (reduction == "none" || !shape || element_count(*shape) == 0 || !places.dim(-1).is_number())
    return {};
  const Ints sizes(shape->begin(), shape->begin() + places.dim(-1).number());
  Ints strides(sizes.size(), 1);
  for (int64_t i = std::ssize(sizes) - 2; i >= 0; --i) strides[i] = strides[i + 1] * sizes[i + 1];
  const int64_t width = element_count(*shape) / element_count(sizes);

  const Value given = op::reshape(places, {-1, std::ssize(sizes)});
  const Value from_start =
      op::where(make_node("Less", {given, op::ints({0})}), op::add(given, op::ints(sizes)), given);
  const Value rows =
      make_node("ReduceSum", {op::mul(from_start, op::ints(strides)), op::ints({1})});
  return op::reshape(scatter_into(op::reshape(value.operand(0), {-1, width}),
                                  op::expand(rows, op::ints({1, width})),
                                  op::reshape(value.operand(2), {-1, width}), reduction,
                                  value.node().operation.name),
                     *shape);
}

bool holds(const Graph& graph, bool (*is_sought)(std::string_view op)) {
  const std::vector<Value> nodes = graph.nodes();
  return std::any_of(nodes.begin(), nodes.end(), [&](const Value& value) {
    return is_sought(value.node().operation.op->name);
  });
}

bool is_plugin(std::string_view op) { return op.starts_with("autoware."); }
bool is_uncommon(std::string_view op) { return op == "DeformConv" || op == "ScatterND"; }

}  // namespace

Graph lower(Graph graph) {
  if (holds(graph, is_plugin)) {
    graph = rewrite(std::move(graph),
                    std::array<Rule, 3>{rules::form_sparse_conv, sort_by_top_k, scatter_segments});
  }
  for (const Value& value : graph.nodes()) {
    const Operation& operation = value.node().operation;
    if (is_plugin(operation.op->name))
      fail<ModelError>("{} has no form in standard ONNX", operation.label());
  }
  graph = expand_fused(graph);
  // Rewriting also folds the weights' transposes, which costs a copy of them all.
  if (!holds(graph, is_uncommon)) return graph;
  return rewrite(std::move(graph), std::array<Rule, 2>{sample_deformed, scatter_by_elements});
}

}  // namespace tapetum::ort
