#pragma once

#include <span>

#include "models/bevformer/network/graphs.h"
#include "models/common/layers.h"

namespace tapetum::bevformer {

/// `head` is the scope pts_bbox_head, and `inputs` are as BevInput says. Gives [cells, channels].
Value encode_bev(std::span<const Value> inputs, const Weights& head, const Config& config);

struct DecodedObjects {
  Value logits;
  Value boxes;
};

DecodedObjects decode_objects(const Value& bev, const Weights& head, const Config& config);

/// The end of every sub-layer: the norm of a residual sum.
Value add_and_norm(const Value& x, const Value& change, const Weights& layer, int64_t norm);
Value feed_forward(const Value& x, const Weights& layer);

/// Samples `maps` round `anchors`, at `points` places for each head that `query` chooses.
/// See fused::kDeformableAttention.
Value deformable_attention(const Value& query, const Value& maps, const Value& anchors,
                           const Value& sources, const Weights& scope, int64_t heads,
                           int64_t points);

}  // namespace tapetum::bevformer
