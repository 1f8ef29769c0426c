#pragma once

#include "models/sam/config.h"

namespace tapetum::sam {

/// Each is [1, height, width, channels].
struct ImageFeatures {
  /// With the mask's embedding, or that for no mask, already added.
  Value embedding;
  /// SAM 2 only: features at twice and at four times the embedding's resolution.
  Value fine;
  Value finest;
};

struct MaskPredictions {
  /// [prompts, masks, logits_size, logits_size]: the single mask, and then the candidates.
  Value logits;
  /// [prompts, masks].
  Value scores;
};

MaskPredictions mask_decoder(const ImageFeatures& image, const Value& image_positions,
                             const Value& prompt_tokens, const Weights& weights,
                             const Config& config);

}  // namespace tapetum::sam
