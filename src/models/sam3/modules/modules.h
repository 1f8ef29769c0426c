#pragma once

#include "models/sam/modules/mask_decoder.h"
#include "models/sam3/config.h"

/// SAM3's parts, under transformers' names. Pictures are [1, height, width, channels], and tokens
/// [1, count, width].
namespace tapetum::sam3 {

// vit.cpp
Value vit(const Value& pixels, const Weights& weights, const Config& config);

// neck.cpp
/// The features at 4, 2 or 1 times the ViT's size, for levels 0, 1 and 2.
Value neck_level(const Value& trunk, const Weights& neck, int level, const Config& config);
/// What the tracker's decoder reads, from a neck of its own.
sam::ImageFeatures tracker_features(const Value& trunk, const Weights& neck, const Weights& tracker,
                                    const Config& config);

// text_encoder.cpp
/// From int64 [1, tokens] to a feature for each.
Value text_encoder(const Value& ids, const Weights& model, const Config& config);

// geometry_encoder.cpp
/// What geometry_inputs() gives, as values.
struct Examples {
  Value boxes;
  Value waves;
  Value kinds;
  Value row_shares;
  Value column_shares;
};
Value geometry_encoder(const Examples& examples, const Value& features, const Weights& weights,
                       const Config& config);

// detector.cpp
/// The image's cells once they have read the prompt.
Value fusion_encoder(Value cells, const Value& prompt, const Value& positions,
                     const Weights& weights, const Config& config);

struct Decoded {
  Value queries;
  /// [1, queries, 4]: centre, width and height, in the image's sides.
  Value boxes;
  /// A logit.
  Value presence;
};
Decoded box_decoder(const Value& memory, const Value& prompt, const Value& positions,
                    const Weights& weights, const Config& config);

/// [1, queries, 1]: how well each fits the prompt, as a logit.
Value match_logits(const Value& queries, const Value& prompt, const Weights& weights,
                   const Config& config);

// mask_head.cpp
/// [queries, logits_size, logits_size]. `finer` are the neck's levels 1 and 0.
Value mask_head(const Value& queries, const Value& memory, const Value& prompt,
                const std::vector<Value>& finer, const Weights& weights, const Config& config);

}  // namespace tapetum::sam3
