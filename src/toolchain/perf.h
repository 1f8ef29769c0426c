#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "models/common/model.h"

namespace tapetum {

struct PerfOptions {
  static constexpr int kMostRuns = 1'000'000;

  int iterations = 100;
  int warmup = 10;
  /// Seconds to keep running for, in place of `iterations`.
  std::optional<double> duration;
  /// The one role to time. Empty means all.
  std::string component;
  /// Adds each component's `operators`, from further runs that leave the latencies undisturbed.
  bool op_tracing = false;
};

/// Loads a model and times its networks on made-up inputs; docs/command-line.md lists the keys.
/// Each run goes through the components in order, and its latency is the sum of theirs.
/// Throws InputError for bad options, and Cancelled when `model.observer` asks.
Json measure_performance(const ModelOptions& model, const PerfOptions& options);

}  // namespace tapetum
