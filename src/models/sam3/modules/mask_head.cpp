#include "graph/operators/fused.h"
#include "models/sam3/modules/layers.h"
#include "models/sam3/modules/modules.h"

namespace tapetum::sam3 {
namespace {

Value group_norm(const Value& x, const Weights& weights) {
  constexpr int64_t kGroups = 8;
  const Shape shape = {nn::channels(x)};
  return make_node(fused::kGroupNorm,
                   {x, weights["weight"].constant(shape), weights["bias"].constant(shape)},
                   {{"num_groups", kGroups}, {"epsilon", nn::kDefaultEpsilon}}, weights.name());
}

Value pixel_decoder(Value x, const std::vector<Value>& finer, const Weights& weights) {
  for (size_t i = 0; i < finer.size(); ++i) {
    const int64_t side = finer[i].dim(1).number();
    const Value doubled = nn::channels_last(
        op::interpolate(nn::channels_first(x), {side, side}, op::Interpolation::kNearest));
    x = nn::conv2d(op::add(finer[i], doubled), weights["conv_layers"][i], nn::channels(x),
                   {.size = 3, .padding = 1});
    x = op::relu(group_norm(x, weights["norms"][i]));
  }
  return x;
}

}  // namespace

Value mask_head(const Value& queries, const Value& memory, const Value& prompt,
                const std::vector<Value>& finer, const Weights& weights, const Config& config) {
  const int64_t width = config.width;
  const Value cells =
      op::add(memory, attend(norm(memory, weights["prompt_cross_attn_norm"]), prompt, prompt,
                             weights["prompt_cross_attn"], {config.mask_heads}));
  const Value pixels =
      pixel_decoder(op::reshape(cells, {1, config.grid_size, config.grid_size, width}), finer,
                    weights["pixel_decoder"]);

  constexpr int64_t kEmbedderLayers = 3;
  Value classifiers = op::reshape(queries, {-1, width});
  for (int64_t i = 0; i < kEmbedderLayers; ++i) {
    classifiers = nn::linear(i == 0 ? classifiers : op::relu(classifiers),
                             weights["mask_embedder.layers"][i], width);
  }
  // The last projection is applied to the few classifiers, in place of the many pixels.
  const Weights projection = weights["instance_projection"];
  const Value matrix =
      op::reshape(projection["weight"].constant({width, width, 1, 1}), {width, -1});
  const Value offsets =
      op::matmul(classifiers, op::unsqueeze(projection["bias"].constant({width}), 1));
  const Value logits = op::matmul(op::matmul(classifiers, matrix),
                                  op::transpose(op::reshape(pixels, {-1, width}), {1, 0}));
  return op::reshape(op::add(logits, offsets), {0, config.logits_size(), config.logits_size()});
}

}  // namespace tapetum::sam3
