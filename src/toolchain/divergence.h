#pragma once

#include <span>
#include <string>

#include "base/json.h"
#include "runtime/session.h"
#include "toolchain/similarity.h"

namespace tapetum {

struct DivergenceOptions {
  /// A value diverges when its signal-to-noise ratio is below this: 40 dB is an error of 1%.
  double threshold_db = 40;
  /// Measures every layer, in place of stopping at the first that diverges.
  bool all_layers = false;
  /// The most that one run may keep of each graph's values. A larger value is passed over.
  int64_t batch_bytes = int64_t{256} << 20;
};

/// One network of a model and of its reference, each as it last ran.
struct RecordedPair {
  std::string role;
  SessionRecord model;
  SessionRecord reference;
};

/// Runs the networks again, in order, with the values of like-named nodes as outputs. Gives
/// {"threshold_db", "all_layers", "first", "note", "layers"}; `first` is null, and `note` says why,
/// if no layer is found to diverge.
Json find_divergence(std::span<const RecordedPair> networks, const DivergenceOptions& options,
                     const Cancellation* cancellation);

/// Each output that has one name and shape on both sides.
std::vector<std::pair<std::string, Similarity>> compare_outputs(const RecordedPair& pair);

}  // namespace tapetum
