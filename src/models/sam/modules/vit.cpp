#include "models/sam/modules/vit.h"

#include "models/sam/modules/feed_forward.h"

namespace tapetum::sam {
namespace {

constexpr float kNeckEpsilon = 1e-6F;

/// From a table with one row for each distance to [query, key, head width].
Value relative_positions(const Weights& weights, int64_t size, int64_t head_width) {
  const int64_t distances = 2 * size - 1;
  const int64_t rows = weights.rows_or(distances);
  Value table = weights.constant({rows, head_width});
  if (rows != distances) {
    // The table was trained for another size.
    const Value columns = op::transpose(table, {1, 0});
    table =
        op::transpose(op::interpolate(columns, {distances}, op::Interpolation::kLinear), {1, 0});
  }
  std::vector<int64_t> indices;
  for (int64_t query = 0; query < size; ++query) {
    for (int64_t key = 0; key < size; ++key) indices.push_back(query - key + size - 1);
  }
  return op::gather(table, Value::constant(Tensor::from({size, size}, indices)), 0);
}

Value attention(const Value& x, const Weights& weights, const VitConfig& config) {
  const auto qkv =
      op::split(nn::linear(x, weights["qkv"], 3 * config.width, config.qkv_bias), 3, 3);
  op::AttentionOptions options{.heads = config.heads, .name = weights.name()};
  if (config.relative_positions) {
    const int64_t head_width = config.width / config.heads;
    options.row_table = relative_positions(weights["rel_pos_h"], x.dim(1).number(), head_width);
    options.column_table = relative_positions(weights["rel_pos_w"], x.dim(2).number(), head_width);
  }
  return nn::linear(op::attention(qkv[0], qkv[1], qkv[2], options), weights["proj"], config.width);
}

Value block(const Value& input, const Weights& weights, const VitConfig& config, int64_t window) {
  Value x = nn::layer_norm(input, weights["layer_norm1"], config.epsilon);
  if (window > 0) x = op::window_partition(x, window);
  x = attention(x, weights["attn"], config);
  if (window > 0) x = op::window_merge(x, input.dim(1).number(), input.dim(2).number());
  x = op::add(input, x);

  const Value normed = nn::layer_norm(x, weights["layer_norm2"], config.epsilon);
  return op::add(x, mlp_block(normed, weights["mlp"], config.mlp_width, config.activation));
}

Value neck(Value x, const Weights& weights, int64_t outputs) {
  x = nn::conv2d(x, weights["conv1"], outputs, {}, nn::Bias::kWithout);
  x = nn::layer_norm(x, weights["layer_norm1"], kNeckEpsilon);
  x = nn::conv2d(x, weights["conv2"], outputs, {.size = 3, .padding = 1}, nn::Bias::kWithout);
  return nn::layer_norm(x, weights["layer_norm2"], kNeckEpsilon);
}

}  // namespace

Value vit(const Value& pixels, const Weights& weights, const VitConfig& config, int64_t outputs) {
  Value x = nn::conv2d(pixels, weights["patch_embed"]["projection"], config.width,
                       {config.patch_size, config.patch_size});
  if (config.absolute_positions) {
    const int64_t side = x.dim(1).number();
    x = op::add(x, weights["pos_embed"].constant({1, side, side, config.width}));
  }
  for (size_t i = 0; i < config.windows.size(); ++i) {
    x = block(x, weights["layers"][i], config, config.windows[i]);
  }
  return neck(x, weights["neck"], outputs);
}

}  // namespace tapetum::sam
