#pragma once

#include "graph/graph.h"
#include "models/sam/config.h"
#include "models/sam/modules/mask_decoder.h"

/// The modules, joined into the graphs that run. Pictures are [1, height, width, channels].
namespace tapetum::sam {

/// Marks a still image as a video's first frame, which has nothing to remember.
Value without_memory(const Value& embedding, const Weights& model);

/// The image encoder alone, before any mask's embedding is added.
ImageFeatures image_features(const Value& pixels, const Weights& model, const Config& config);

/// From `pixels` to `image_embedding`, and for SAM 2 also `fine_features` and `finest_features`.
/// The embedding is ready for prompts that have no earlier mask, which is most of them.
Graph image_encoder_graph(const Weights& model, const Config& config);
/// The same outputs, from features that another encoder makes of `input`.
Graph features_graph(const Value& input, const ImageFeatures& image, const Weights& model,
                     const Config& config);

/// From `image_embedding` and `mask_input` to the embedding for a prompt with that earlier mask.
Graph mask_encoder_graph(const Weights& model, const Config& config);

/// From the image encoder's outputs, `points` [prompts, points, 2] and `labels` [prompts, points]
/// to `logits` and `scores`.
Graph prompt_decoder_graph(const Weights& model, const Config& config);

}  // namespace tapetum::sam
