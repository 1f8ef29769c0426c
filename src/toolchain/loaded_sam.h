#pragma once

#include <memory>

#include "models/sam/networks.h"
#include "models/sam/sam.h"

namespace tapetum {

inline constexpr std::string_view kMaskTask = "mask-generation";

/// A SAM with its networks in view.
struct LoadedSam {
  /// Throws InputError unless the options name a whole model that makes masks.
  explicit LoadedSam(const ModelOptions& options);

  bool takes_boxes() const;
  /// The candidate with the highest predicted IoU, with its logits: what winml scores.
  Instance best_candidate(const ImageEmbedding& embedding, const Prompt& prompt,
                          const Cancellation* cancellation) const;

  std::shared_ptr<const SamNetworks> networks;
  Sam sam;
  std::vector<Component> components;
};

}  // namespace tapetum
