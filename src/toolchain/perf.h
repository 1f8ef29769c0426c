#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "models/common/model.h"
#include "toolchain/graph_inputs.h"
#include "toolchain/operator_profile.h"

namespace tapetum {

struct PerfOptions {
  int iterations = 100;
  int warmup = 10;
  /// Seconds to keep running for, in place of `iterations`.
  std::optional<double> duration;
  /// The one role to load and time. Empty means all.
  std::string component;
  /// Adds each component's `operators`, from further runs that leave the latencies undisturbed.
  std::optional<TraceDetail> op_tracing;
  /// Keeps only this many of each component's slowest operators.
  std::optional<int> top_k;
  /// Adds `memory`, which tells loading's peak from running's.
  bool memory = true;
  /// If not empty, it must be the model's; a lone graph's is only recorded.
  std::string task;
  /// Gives every run new copies of its inputs, so that none gains by what an earlier one left.
  bool fresh_inputs = false;
  /// For a lone graph.
  InputOptions inputs;
  /// A picture on which also to time a whole call, from its file to a mask.
  std::string image;
};

/// Loads a model or a lone graph and times its networks; docs/toolchain.md lists the keys.
/// Each run goes through the components in order, and its latency is the sum of theirs.
/// Throws InputError for bad options, and Cancelled when `model.observer` asks.
Json measure_performance(const ModelOptions& model, const PerfOptions& options);

}  // namespace tapetum
