#include "graph/expand_deformable.h"

#include <numeric>

#include "graph/builder.h"
#include "graph/operators/deformable.h"
#include "graph/operators/sliding_window.h"

namespace tapetum {
namespace {

int64_t fixed_size(const Dim& size, const Operation& operation) {
  if (!size.is_number()) {
    fail<ModelError>("{} has no form in standard ONNX while its size {} is open", operation.label(),
                     size.text());
  }
  return size.number();
}

Value xy_constant(double x, double y) {
  return Value::constant(Tensor::vector<float>({static_cast<float>(x), static_cast<float>(y)}));
}

Value sum_over(const Value& x, int64_t axis, int64_t keep) {
  return make_node("ReduceSum", {x, op::ints({axis})}, {{"keepdims", keep}});
}

}  // namespace

Value expand_deform_conv(const Operation& operation, const std::vector<Value>& in) {
  const auto planar = [](const Value& image) { return op::transpose(image, {0, 3, 1, 2}); };
  const int64_t taps = fixed_size(in[1].dim(1) * in[1].dim(2), operation);
  const Value steering = planar(in[fused::kSteering]);
  const fused::TapMask kind = tap_mask_of(operation.attributes);
  Value mask = kind == fused::TapMask::kNone ? Value() : op::slice(steering, 1, 2 * taps, 3 * taps);
  if (kind == fused::TapMask::kSigmoid) mask = op::sigmoid(mask);
  const Value result =
      make_node("DeformConv",
                {planar(in[0]), planar(in[1]), op::slice(steering, 1, 0, 2 * taps), in[2], mask},
                operators::required_lists(operation.attributes, {"strides", "pads", "dilations"}),
                operation.name);
  return op::transpose(result, {0, 2, 3, 1});
}

// GridSample cannot choose a map for each query, so the maps are stacked into one picture, with a
// row of zeros under each, and a place that leaves its own map stops in those zeros.
Value expand_deformable_attention(const Operation& operation, const std::vector<Value>& in) {
  using enum fused::DeformableInput;
  const int64_t heads = operation.attributes.get<int64_t>("heads");
  const int64_t maps = fixed_size(in[kMaps].dim(0), operation);
  const int64_t height = fixed_size(in[kMaps].dim(1), operation);
  const int64_t width = fixed_size(in[kMaps].dim(2), operation);
  const int64_t channels = fixed_size(in[kMaps].dim(3), operation);
  const int64_t points = fixed_size(in[kLogits].dim(1), operation) / heads;
  const int64_t anchors = fixed_size(in[kAnchors].dim(2), operation);
  const int64_t rows = maps * (height + 1);
  const Value padded = make_node("Pad", {in[kMaps], op::ints({0, 0, 0, 0, 0, 1, 0, 0})});
  const Value stacked =
      op::transpose(op::reshape(padded, {rows, width, heads, channels / heads}), {2, 3, 0, 1});

  // From here on the axes are heads, queries, views, points, and then x and y.
  std::vector<float> every_map(maps);
  std::iota(every_map.begin(), every_map.end(), 0.0F);
  const Value source = in[kSources] ? op::unsqueeze(op::cast(in[kSources], DType::kFloat32), 2)
                                    : Value::constant(Tensor::from({1, maps, 1}, every_map));
  const Value map = make_node("Clip", {source, op::scalar(0), op::scalar(maps - 1)});
  const Value seen = op::cast(op::equal(source, map), DType::kFloat32);
  const Value view_share = op::div(seen, make_node("Max", {sum_over(seen, 1, 1), op::scalar(1)}));

  const Value offsets =
      op::transpose(op::reshape(in[kOffsets], {0, heads, 1, points, 2}), {1, 0, 2, 3, 4});
  Value places =
      op::mul(op::tile(in[kAnchors], {1, 1, points / anchors, 1}), xy_constant(width, height));
  places = make_node("Max", {op::add(places, offsets), op::scalar(-0.5F)});
  places = make_node("Min", {places, xy_constant(width + 0.5, height + 0.5)});
  places = op::add(places, op::mul(op::unsqueeze(map, 3), xy_constant(0, height + 1)));
  const Value grid = op::sub(op::mul(places, xy_constant(2.0 / width, 2.0 / rows)), op::scalar(1));
  const Value samples =
      make_node("GridSample", {stacked, op::reshape(grid, {0, 0, -1, 2})}, {}, operation.name);

  const Value shares = op::softmax(op::reshape(in[kLogits], {0, heads, 1, points}), 3);
  const Value weights = op::mul(op::transpose(shares, {1, 0, 2, 3}), view_share);
  const Value sums =
      sum_over(op::mul(samples, op::unsqueeze(op::reshape(weights, {0, 0, -1}), 1)), 3, 0);
  return op::reshape(op::transpose(sums, {2, 0, 1}), {0, channels});
}

}  // namespace tapetum
