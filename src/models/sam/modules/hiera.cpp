#include "models/sam/modules/hiera.h"

#include "models/sam/modules/feed_forward.h"

namespace tapetum::sam {
namespace {

/// A coarse map stretched over the picture, plus a fine one that repeats in every window.
Value positions(const Weights& weights, const HieraConfig& config, int64_t side) {
  const auto map = [&](std::string_view name, int64_t size) {
    return weights[name].constant({1, config.patch_width, size, size});
  };
  const Value background = op::interpolate(map("pos_embed", config.background_size), {side, side},
                                           op::Interpolation::kCubic);
  const int64_t repeats = side / config.tile_size;
  const Value tiles = op::tile(map("pos_embed_window", config.tile_size), {1, 1, repeats, repeats});
  return nn::channels_last(op::add(background, tiles));
}

Value pooled(const Value& x, const HieraBlockConfig& block) {
  return block.pooling > 1 ? nn::max_pool2d(x, block.pooling) : x;
}

Value attention(const Value& x, const Weights& weights, const HieraBlockConfig& block) {
  const auto qkv = op::split(nn::linear(x, weights["qkv"], 3 * block.width), 3, 3);
  const Value mixed = op::attention(pooled(qkv[0], block), qkv[1], qkv[2],
                                    {.heads = block.heads, .name = weights.name()});
  return nn::linear(mixed, weights["proj"], block.width);
}

Value multi_scale_block(const Value& input, const Weights& weights, const HieraConfig& config,
                        const HieraBlockConfig& block) {
  Value x = nn::layer_norm(input, weights["layer_norm1"], config.epsilon);
  const Value shortcut = nn::channels(input) == block.width
                             ? input
                             : pooled(nn::linear(x, weights["proj"], block.width), block);
  if (block.window > 0) x = op::window_partition(x, block.window);
  x = attention(x, weights["attn"], block);
  if (block.window > 0) x = op::window_merge(x, shortcut.dim(1).number(), shortcut.dim(2).number());
  x = op::add(shortcut, x);

  const Value normed = nn::layer_norm(x, weights["layer_norm2"], config.epsilon);
  return op::add(
      x, feed_forward(normed, weights["mlp"], block.mlp_width, block.width, 2, config.activation));
}

}  // namespace

std::vector<Value> hiera(const Value& pixels, const Weights& weights, const HieraConfig& config) {
  Value x =
      nn::conv2d(pixels, weights["patch_embed"]["projection"], config.patch_width, config.patch);
  x = op::add(x, positions(weights, config, x.dim(1).number()));

  std::vector<Value> features;
  int64_t index = 0;
  for (const auto& stage : config.stages) {
    for (const HieraBlockConfig& block : stage) {
      x = multi_scale_block(x, weights["blocks"][index++], config, block);
    }
    features.push_back(x);
  }
  return features;
}

}  // namespace tapetum::sam
