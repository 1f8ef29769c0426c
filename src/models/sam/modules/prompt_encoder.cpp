#include "models/sam/modules/prompt_encoder.h"

#include <numbers>

namespace tapetum::sam {
namespace {

constexpr std::string_view kImageFrequencies = "shared_image_embedding.positional_embedding";
constexpr std::string_view kPointFrequencies =
    "prompt_encoder.shared_embedding.positional_embedding";

/// A checkpoint with tied weights holds only one of the two.
Value frequencies(const Weights& model, std::string_view own, std::string_view tied,
                  int64_t width) {
  const bool borrowed = !model[own].exists() && model[tied].exists();
  return model[borrowed ? tied : own].constant({2, width / 2});
}

/// Fourier features [batch, points, width] of the centres of cells [batch, points, 2] in a square.
Value encode_positions(const Value& cells, int64_t side, const Value& frequencies) {
  const Value unit =
      op::div(op::add(cells, op::scalar(0.5F)), op::scalar(static_cast<float>(side)));
  const Value centred = op::sub(op::mul(unit, op::scalar(2)), op::scalar(1));
  // Not a matrix product, which a lower precision would round.
  const auto along = [&](int64_t axis) {
    return op::mul(op::slice(centred, 2, axis, axis + 1),
                   op::slice(frequencies, 0, axis, axis + 1));
  };
  const Value angles =
      op::mul(op::add(along(0), along(1)), op::scalar(2 * std::numbers::pi_v<float>));
  return op::concat({op::sin(angles), op::cos(angles)}, 2);
}

/// One row for each Label. The padding's is last, where its -1 points.
Value label_table(const Weights& weights, const Config& config) {
  constexpr int64_t kLabels = 4;
  std::vector<Value> rows;
  if (config.generation == Generation::kSam) {
    for (int64_t label = 0; label < kLabels; ++label) {
      rows.push_back(nn::embedding(weights["point_embed"][label], 1, config.width));
    }
  } else {
    rows.push_back(nn::embedding(weights["point_embed"], kLabels, config.width));
  }
  rows.push_back(nn::embedding(weights["not_a_point_embed"], 1, config.width));
  return op::concat(rows, 0);
}

}  // namespace

Value point_tokens(const Value& points, const Value& labels, const Weights& model,
                   const Config& config) {
  const Value positions =
      encode_positions(points, config.input_size,
                       frequencies(model, kPointFrequencies, kImageFrequencies, config.width));
  const Value has_position = Value::constant(Tensor::from<float>({5, 1}, {1, 1, 1, 1, 0}));
  return op::add(op::mul(positions, op::gather(has_position, labels, 0)),
                 op::gather(label_table(model["prompt_encoder"], config), labels, 0));
}

Value image_positions(const Weights& model, const Config& config) {
  const int64_t side = config.grid_size;
  std::vector<float> cells;
  for (int64_t y = 0; y < side; ++y) {
    for (int64_t x = 0; x < side; ++x) {
      cells.insert(cells.end(), {static_cast<float>(x), static_cast<float>(y)});
    }
  }
  return encode_positions(Value::constant(Tensor::from({1, side * side, 2}, cells)), side,
                          frequencies(model, kImageFrequencies, kPointFrequencies, config.width));
}

Value mask_embedding(const Value& logits, const Weights& model, const Config& config) {
  const Weights weights = model["prompt_encoder"]["mask_embed"];
  const PromptEncoderConfig& encoder = config.prompt_encoder;
  const nn::Kernel halving = {.size = 2, .stride = 2};
  Value x = nn::conv2d(logits, weights["conv1"], encoder.mask_channels / 4, halving);
  x = encoder.activation(nn::layer_norm(x, weights["layer_norm1"], encoder.epsilon));
  x = nn::conv2d(x, weights["conv2"], encoder.mask_channels, halving);
  x = encoder.activation(nn::layer_norm(x, weights["layer_norm2"], encoder.epsilon));
  return nn::conv2d(x, weights["conv3"], config.width);
}

Value no_mask_embedding(const Weights& model, const Config& config) {
  return op::squeeze(nn::embedding(model["prompt_encoder"]["no_mask_embed"], 1, config.width), 0);
}

}  // namespace tapetum::sam
