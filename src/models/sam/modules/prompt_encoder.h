#pragma once

#include "models/sam/config.h"

/// Each takes the whole model's weights, because the image and the prompts may share frequencies.
namespace tapetum::sam {

/// What a point is, as the published decoders number it.
enum class Label : int64_t {
  kPadding = -1,
  kBackground = 0,
  kForeground = 1,
  kTopLeft = 2,
  kBottomRight = 3,
};

/// Tokens [prompts, points, width] from pixels of the input [prompts, points, 2] and their Labels.
Value point_tokens(const Value& points, const Value& labels, const Weights& model,
                   const Config& config);

/// Where each cell of the image embedding is, in the terms of point_tokens: [1, cells, width].
Value image_positions(const Weights& model, const Config& config);

/// What an earlier mask's logits [1, height, width, 1] add to the image embedding.
Value mask_embedding(const Value& logits, const Weights& model, const Config& config);
/// What is added to every cell when there is no such mask: [width].
Value no_mask_embedding(const Weights& model, const Config& config);

}  // namespace tapetum::sam
