#include <cmath>
#include <numbers>

#include "models/sam3/modules/layers.h"
#include "models/sam3/modules/modules.h"

namespace tapetum::sam3 {
namespace {

Value numbers(const Shape& shape, const std::vector<float>& values) {
  return Value::constant(Tensor::from(shape, values));
}

/// Puts zeros before the queries along axis 1, for the presence token, which has no box.
Value after_presence(const Value& x) {
  const Shape shape = {x.dim(0).number(), 1, x.dim(2).number()};
  return op::concat({Value::constant(Tensor::zeros(DType::kFloat32, shape)), x}, 1);
}

Value inverse_sigmoid(const Value& x) {
  const auto at_least_small = [](const Value& y) {
    return make_node("Max", {y, op::scalar(1e-3F)});
  };
  return make_node("Log", {op::div(at_least_small(x), at_least_small(op::sub(op::scalar(1), x)))});
}

/// The waves of each box's y, x, width and height.
Value box_waves(const Value& boxes, int64_t width) {
  const int64_t count = width / 2;
  std::vector<float> rates;
  std::vector<float> phases;
  for (int64_t i = 0; i < count; ++i) {
    phases.push_back(static_cast<float>(wave_angle(0, i, count)));
    rates.push_back(static_cast<float>(wave_angle(1, i, count) - wave_angle(0, i, count)));
  }
  const Value sides = op::unsqueeze(op::gather(boxes, op::ints({1, 0, 2, 3}), 2), 3);
  const Value angles = op::add(op::mul(sides, numbers({count}, rates)), numbers({count}, phases));
  return op::reshape(op::sin(angles), {0, 0, 4 * count});
}

/// [heads, 1 + queries, cells along `axis`], from how far each lies from the box's two edges.
Value edge_bias(const Value& boxes, int64_t axis, const Weights& weights, const Config& config) {
  const int64_t side = config.grid_size;
  const auto part = [&](int64_t index) {
    return op::reshape(op::slice(boxes, 2, index, index + 1), {config.queries, 1, 1});
  };
  const Value edges = op::add(part(axis), op::mul(part(axis + 2), numbers({2}, {-0.5F, 0.5F})));
  std::vector<float> places(side);
  for (int64_t i = 0; i < side; ++i) places[i] = static_cast<float>(i) / static_cast<float>(side);
  const Value gaps = op::sub(numbers({side, 1}, places), edges);
  const Value reach = op::add(op::mul(make_node("Abs", {gaps}), op::scalar(8)), op::scalar(1));
  const Value squeezed = op::mul(op::mul(make_node("Sign", {gaps}), make_node("Log", {reach})),
                                 op::scalar(std::numbers::log2e_v<float> / 3));
  const Value bias = perceptron(squeezed, weights, {config.width, config.decoder.heads});
  return after_presence(op::transpose(bias, {2, 0, 1}));
}

/// Draws each query's attention towards its box.
Value box_bias(const Value& boxes, const Weights& weights, const Config& config) {
  const int64_t heads = config.decoder.heads;
  const int64_t side = config.grid_size;
  const Value by_row = edge_bias(boxes, 1, weights["box_rpb_embed_y"], config);
  const Value by_column = edge_bias(boxes, 0, weights["box_rpb_embed_x"], config);
  return op::reshape(op::add(op::reshape(by_row, {1, heads, -1, side, 1}),
                             op::reshape(by_column, {1, heads, -1, 1, side})),
                     {0, 0, 0, side * side});
}

}  // namespace

Value fusion_encoder(Value cells, const Value& prompt, const Value& positions,
                     const Weights& weights, const Config& config) {
  const Stack& stack = config.fusion;
  for (int64_t i = 0; i < stack.layers; ++i) {
    const Weights layer = weights["layers"][i];
    const Value n = norm(cells, layer["layer_norm1"]);
    const Value placed = op::add(n, positions);
    cells = op::add(cells, attend(placed, placed, n, layer["self_attn"], {stack.heads}));
    cells = op::add(cells, attend(norm(cells, layer["layer_norm2"]), prompt, prompt,
                                  layer["cross_attn"], {stack.heads}));
    cells = op::add(cells, feed_forward(norm(cells, layer["layer_norm3"]), layer["mlp"], stack));
  }
  return cells;
}

Decoded box_decoder(const Value& memory, const Value& prompt, const Value& positions,
                    const Weights& weights, const Config& config) {
  const Stack& stack = config.decoder;
  const int64_t width = config.width;
  const auto table = [&](const char* name, int64_t rows, int64_t columns) {
    return op::unsqueeze(nn::embedding(weights[name], rows, columns), 0);
  };
  const Value placed_memory = op::add(memory, positions);
  Value t = op::concat(
      {table("presence_token", 1, width), table("query_embed", config.queries, width)}, 1);
  Decoded decoded{.boxes = op::sigmoid(table("reference_points", config.queries, 4))};
  for (int64_t i = 0; i < stack.layers; ++i) {
    const Weights layer = weights["layers"][i];
    const Value places = after_presence(
        perceptron(box_waves(decoded.boxes, width), weights["ref_point_head"], {width, width}));
    const auto attend_to = [&](const Value& key, const Value& value, const std::string& name,
                               const Value& bias = {}) {
      const Value found =
          attend(op::add(t, places), key, value, layer[name], {.heads = stack.heads, .mask = bias});
      t = norm(op::add(t, found), layer[name + "_layer_norm"]);
    };
    attend_to(op::add(t, places), Value(t), "self_attn");
    attend_to(prompt, prompt, "text_cross_attn");
    attend_to(placed_memory, memory, "vision_cross_attn", box_bias(decoded.boxes, weights, config));
    t = norm(op::add(t, feed_forward(t, layer["mlp"], stack)), layer["mlp_layer_norm"]);

    decoded.queries = norm(op::slice(t, 1, 1, 1 + config.queries), weights["output_layer_norm"]);
    const Value step = perceptron(decoded.queries, weights["box_head"], {width, width, 4});
    decoded.boxes = op::sigmoid(op::add(step, inverse_sigmoid(decoded.boxes)));
  }
  decoded.presence = perceptron(norm(op::slice(t, 1, 0, 1), weights["presence_layer_norm"]),
                                weights["presence_head"], {width, width, 1});
  return decoded;
}

Value match_logits(const Value& queries, const Value& prompt, const Weights& weights,
                   const Config& config) {
  constexpr float kMostCertain = 12;
  const int64_t width = config.width;
  const Value refined =
      op::add(prompt, perceptron(prompt, weights["text_mlp"], {config.decoder.mlp_width, width}));
  const Value pooled =
      make_node("ReduceMean", {norm(refined, weights["text_mlp_out_norm"]), op::ints({1})});
  const Value wanted = nn::linear(pooled, weights["text_proj"], width);
  const Value products = op::matmul(nn::linear(queries, weights["query_proj"], width),
                                    op::transpose(wanted, {0, 2, 1}));
  return make_node("Clip", {op::mul(products, op::scalar(1 / std::sqrt(static_cast<float>(width)))),
                            op::scalar(-kMostCertain), op::scalar(kMostCertain)});
}

}  // namespace tapetum::sam3
