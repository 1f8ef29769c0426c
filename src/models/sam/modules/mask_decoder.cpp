#include "models/sam/modules/mask_decoder.h"

#include "models/sam/modules/feed_forward.h"
#include "models/sam/modules/two_way_transformer.h"

namespace tapetum::sam {
namespace {

constexpr float kUpscaleEpsilon = 1e-6F;
constexpr int64_t kHypernetworkLayers = 3;

int64_t mask_count(const Config& config) { return config.mask_decoder.candidates + 1; }

/// The learned tokens that collect the answer. They end with the score's and then the masks'.
Value output_tokens(const Weights& weights, const Config& config) {
  std::vector<Value> rows;
  if (config.generation == Generation::kSam2) {
    // Only tracking reads this one's result, but the others attend to it.
    rows.push_back(nn::embedding(weights["obj_score_token"], 1, config.width));
  }
  rows.push_back(nn::embedding(weights["iou_token"], 1, config.width));
  rows.push_back(nn::embedding(weights["mask_tokens"], mask_count(config), config.width));
  return op::concat(rows, 0);
}

/// Puts `shared` [length, width] before each prompt's tokens.
Value prepend(const Value& shared, const Value& tokens) {
  const Value batch = op::concat({op::shape_of(tokens, 0, 1), op::ints({1, 1})}, 0);
  return op::concat({op::expand(shared, batch), tokens}, 1);
}

/// From [prompts, cells, width] to [prompts, 16 * cells, width / 8].
Value upscale(const Value& cells, const ImageFeatures& image, const Weights& weights,
              const Config& config) {
  Value x = op::reshape(cells, {0, config.grid_size, config.grid_size, config.width});
  x = nn::conv_transpose2d(x, weights["upscale_conv1"], config.width / 4, 2);
  if (image.fine) x = op::add(x, image.fine);
  x = op::gelu(nn::layer_norm(x, weights["upscale_layer_norm"], kUpscaleEpsilon));
  x = nn::conv_transpose2d(x, weights["upscale_conv2"], config.width / 8, 2);
  if (image.finest) x = op::add(x, image.finest);
  return op::reshape(op::gelu(x),
                     {0, config.logits_size() * config.logits_size(), config.width / 8});
}

/// Each mask's token becomes the weights of a linear classifier of pixels.
Value classifiers(const Value& tokens, int64_t first, const Weights& weights,
                  const Config& config) {
  std::vector<Value> rows;
  rows.reserve(mask_count(config));
  for (int64_t i = 0; i < mask_count(config); ++i) {
    rows.push_back(feed_forward(op::slice(tokens, 1, first + i, first + i + 1), weights[i],
                                config.width, config.width / 8, kHypernetworkLayers));
  }
  return op::concat(rows, 1);
}

Value scores(const Value& tokens, int64_t place, const Weights& weights, const Config& config) {
  const Value token = op::squeeze(op::slice(tokens, 1, place, place + 1), 1);
  const Value raw = feed_forward(token, weights, config.mask_decoder.score_head_width,
                                 mask_count(config), config.mask_decoder.score_head_layers);
  return config.generation == Generation::kSam2 ? op::sigmoid(raw) : raw;
}

}  // namespace

MaskPredictions mask_decoder(const ImageFeatures& image, const Value& image_positions,
                             const Value& prompt_tokens, const Weights& weights,
                             const Config& config) {
  const Value outputs = output_tokens(weights, config);
  const int64_t first_mask = outputs.dim(0).number() - mask_count(config);
  const Value cells =
      op::reshape(image.embedding, {1, config.grid_size * config.grid_size, config.width});
  const TokensAndImage mixed = two_way_transformer({prepend(outputs, prompt_tokens), cells},
                                                   image_positions, weights["transformer"], config);

  const Value pixels = upscale(mixed.image, image, weights, config);
  const Value logits = op::matmul(
      classifiers(mixed.tokens, first_mask, weights["output_hypernetworks_mlps"], config),
      op::transpose(pixels, {0, 2, 1}));
  return {op::reshape(logits, {0, 0, config.logits_size(), config.logits_size()}),
          scores(mixed.tokens, first_mask - 1, weights["iou_prediction_head"], config)};
}

}  // namespace tapetum::sam
