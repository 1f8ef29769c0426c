#pragma once

#include "models/common/source.h"
#include "models/sam/config.h"
#include "models/sam/networks.h"

namespace tapetum::sam {

/// Stops first if the load has been cancelled.
Session compile_network(Graph graph, const ModelSource& source, const SessionOptions& options);
/// For a network whose outputs only other networks read.
Session compile_resident(Graph graph, const ModelSource& source, const SessionOptions& options);

/// A checkpoint's way from an image's features and some clicks and boxes to masks.
class PromptDecoder {
 public:
  PromptDecoder(const ModelSource& source, const Config& config, const Weights& weights);

  /// With one click on made-up features.
  Component component() const;
  /// As SamNetworks::decode, on the outputs of a graph that image_encoder_graph() could have made.
  SamNetworks::Masks decode(std::span<const Tensor> features, std::span<const Prompt> prompts,
                            const RunOptions& options) const;

 private:
  size_t feature_count() const { return generation_ == Generation::kSam2 ? 3 : 1; }

  Generation generation_;
  int64_t input_size_;
  Session decoder_;
  Session mask_encoder_;
};

}  // namespace tapetum::sam
