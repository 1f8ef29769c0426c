#pragma once

#include "graph/graph.h"
#include "models/sam/onnx/discovery.h"
#include "models/sam/processing.h"

/// Fits published graphs to what Sam needs: one image, one prompt, pictures with channels last, and
/// only the outputs that are read. The compiler can then fold all that this makes constant.
namespace tapetum::sam {

struct BoundEncoder {
  /// From what Processing::pixels() gives to the features that depend on it.
  Graph graph;
  /// What each of the decoder's features is. It is computed from `decoder_inputs`, which stand for
  /// the outputs of `graph`, or else from constants alone, as positional embeddings are.
  std::vector<Value> features;
  std::vector<Value> decoder_inputs;
};

BoundEncoder bind_encoder(const Graph& encoder, const GraphPair& pair,
                          const Processing& processing);

enum class EarlierMask { kWithout, kWith };

/// Takes the encoder's outputs, `points` [points, 2] and `labels` [points]; then `boxes` [0 or 1,
/// 4] if it has an input for them, and `mask_input` [side, side] if `mask` says so. Gives `logits`
/// [1, masks, side, side] and `scores` [1, masks].
Graph bind_decoder(const Graph& decoder, const DecoderSignature& signature,
                   const BoundEncoder& encoder, int input_size, EarlierMask mask);

/// The side of the coarsest feature map.
int64_t grid_size(const BoundEncoder& encoder);

/// Whether a decoder that bind_decoder gave appends the padding point itself.
bool appends_padding(const Graph& decoder, const DecoderSignature& signature,
                     const BoundEncoder& encoder);

}  // namespace tapetum::sam
