#pragma once

#include <optional>

#include "models/common/source.h"

namespace tapetum::sam3 {

inline constexpr std::string_view kMetaCheckpointName = "sam3.pt";

struct TrackerWeights {
  Weights neck;
  Weights head;
};

/// Under transformers' names, whichever the file has.
struct Sam3Weights {
  Weights detector;
  /// Fine-tunes often leave it out.
  std::optional<TrackerWeights> tracker;
};

/// Fetches nothing.
bool holds_checkpoint(const Repository& repository);

/// Fetches nothing.
bool has_tracker(ModelSource& source);

/// Fetches one of the two published checkpoints, unless either is at hand. Throws ModelError if
/// the file holds some other model.
Sam3Weights open_weights(ModelSource& source);

}  // namespace tapetum::sam3
