#include "graph/builder.h"

#include <cmath>

#include "graph/operators/fused.h"
#include "graph/operators/rules.h"

namespace tapetum::op {

Value scalar(float number) { return Value::constant(Tensor::scalar(number)); }
Value ints(const Ints& numbers) { return Value::constant(Tensor::vector(numbers)); }

Value add(const Value& left, const Value& right) { return make_node("Add", {left, right}); }
Value sub(const Value& left, const Value& right) { return make_node("Sub", {left, right}); }
Value mul(const Value& left, const Value& right) { return make_node("Mul", {left, right}); }
Value div(const Value& left, const Value& right) { return make_node("Div", {left, right}); }
Value equal(const Value& left, const Value& right) { return make_node("Equal", {left, right}); }

Value where(const Value& condition, const Value& chosen, const Value& otherwise) {
  return make_node("Where", {condition, chosen, otherwise});
}

Value cast(const Value& x, DType dtype) {
  return make_node("Cast", {x}, {{"to", static_cast<int64_t>(dtype)}});
}

Value relu(const Value& x) { return make_node("Relu", {x}); }
Value gelu(const Value& x) { return make_node("Gelu", {x}); }
Value sigmoid(const Value& x) { return make_node("Sigmoid", {x}); }
Value sin(const Value& x) { return make_node("Sin", {x}); }
Value cos(const Value& x) { return make_node("Cos", {x}); }

Value reshape(const Value& x, const Ints& shape) { return make_node("Reshape", {x, ints(shape)}); }

Value transpose(const Value& x, const Ints& order) {
  return make_node("Transpose", {x}, {{"perm", order}});
}

Value unsqueeze(const Value& x, int64_t axis) { return make_node("Unsqueeze", {x, ints({axis})}); }
Value squeeze(const Value& x, int64_t axis) { return make_node("Squeeze", {x, ints({axis})}); }

Value concat(const std::vector<Value>& parts, int64_t axis) {
  return make_node("Concat", parts, {{"axis", axis}});
}

Value slice(const Value& x, int64_t axis, int64_t begin, int64_t end) {
  return make_node("Slice", {x, ints({begin}), ints({end}), ints({axis})});
}

std::vector<Value> split(const Value& x, int parts, int64_t axis) {
  const Attributes attributes{{"axis", axis}, {"num_outputs", int64_t{parts}}};
  const Value first = make_node({find_operator("Split"), attributes, parts}, {x});
  operators::divide_exactly(x.dim(axis), parts, "a size that is split into equal parts");
  std::vector<Value> results(parts);
  for (int i = 0; i < parts; ++i) results[i] = first.sibling(i);
  return results;
}

Value gather(const Value& x, const Value& indices, int64_t axis) {
  return make_node("Gather", {x, indices}, {{"axis", axis}});
}

Value shape_of(const Value& x, int64_t begin, int64_t end) {
  return make_node("Shape", {x}, {{"start", begin}, {"end", end}});
}

Value expand(const Value& x, const Value& shape) { return make_node("Expand", {x, shape}); }
Value tile(const Value& x, const Ints& repeats) { return make_node("Tile", {x, ints(repeats)}); }

Value matmul(const Value& left, const Value& right) { return make_node("MatMul", {left, right}); }

Value linear(const Value& x, const Value& weight, const Value& bias, std::string name) {
  return make_node(fused::kLinear, {x, weight, bias}, {}, std::move(name));
}

Value layer_norm(const Value& x, const Value& scale, const Value& bias, float epsilon,
                 std::string name) {
  return make_node("LayerNormalization", {x, scale, bias},
                   {{"axis", int64_t{-1}}, {"epsilon", epsilon}}, std::move(name));
}

Value softmax(const Value& x, int64_t axis) { return make_node("Softmax", {x}, {{"axis", axis}}); }

namespace {

Attributes sliding(const Ints& strides, int64_t padding) {
  return {{"strides", strides}, {"pads", Ints(4, padding)}, {"dilations", Ints{1, 1}}};
}

Attributes sampling(Interpolation mode) {
  const auto named = [](const char* method, const char* coordinates) {
    return Attributes{{"mode", method}, {"coordinate_transformation_mode", coordinates}};
  };
  if (mode == Interpolation::kLinear) return named("linear", "half_pixel");
  if (mode == Interpolation::kCubic)
    return named("cubic", "half_pixel").with("cubic_coeff_a", -0.75F);
  return named("nearest", "asymmetric").with("nearest_mode", "floor");
}

/// One over the square root of the head width.
float usual_scale(const Value& query, int64_t heads) {
  if (heads < 1 || query.rank() == 0) return 1;  // The shape rule says what is wrong.
  return static_cast<float>(std::sqrt(static_cast<double>(heads) / query.dim(-1).number()));
}

}  // namespace

Value conv2d(const Value& x, const Value& weight, const Value& bias, int64_t stride,
             int64_t padding, std::string name) {
  return make_node("Conv", {x, weight, bias}, sliding({stride, stride}, padding), std::move(name));
}

Value conv_transpose2d(const Value& x, const Value& weight, const Value& bias, int64_t stride,
                       std::string name) {
  return make_node("ConvTranspose", {x, weight, bias}, sliding({stride, stride}, 0),
                   std::move(name));
}

Value max_pool2d(const Value& x, const Ints& kernel, const Ints& strides) {
  return make_node("MaxPool", {x}, sliding(strides, 0).with("kernel_shape", kernel));
}

Value interpolate(const Value& x, const Ints& sizes, Interpolation mode) {
  const auto count = static_cast<int>(sizes.size());
  operators::expect_rank_at_least(x.info(), count, "a tensor to interpolate");
  Ints axes = operators::every_axis(count);
  for (int64_t& axis : axes) axis += x.rank() - count;
  return make_node("Resize", {x, {}, {}, ints(sizes)}, sampling(mode).with("axes", axes));
}

Value window_partition(const Value& x, int64_t size) {
  return make_node(fused::kWindowPartition, {x}, {{"window", Ints{size, size}}});
}

Value window_merge(const Value& windows, int64_t height, int64_t width) {
  return make_node(fused::kWindowMerge, {windows}, {{"size", Ints{height, width}}});
}

Value attention(const Value& query, const Value& key, const Value& value,
                const AttentionOptions& options) {
  const float scale = options.scale != 0 ? options.scale : usual_scale(query, options.heads);
  return make_node(fused::kAttention,
                   {query, key, value, options.mask, options.row_table, options.column_table},
                   {{"heads", options.heads}, {"scale", scale}}, options.name);
}

}  // namespace tapetum::op
