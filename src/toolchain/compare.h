#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "models/common/model.h"
#include "toolchain/datasets/samples.h"
#include "toolchain/divergence.h"
#include "toolchain/graph_inputs.h"

namespace tapetum {

/// What a faster precision must keep of the reference's accuracy before `auto` chooses int8.
struct AccuracyGate {
  static constexpr double kLeastMaskIou = 0.99;
  static constexpr double kMostMiouChange = 0.003;
};

struct CompareOptions {
  /// For a whole model, either these images...
  std::vector<std::string> images;
  /// Without any, each image gets nine clicks, one at a time, on a grid.
  std::vector<Prompt> prompts;
  /// ...or a data set. Its `samples` and `seed` also serve made-up inputs.
  SampleOptions sampling;
  /// For a lone graph.
  InputOptions inputs;
  DivergenceOptions divergence;
};

/// Runs two models, or two lone graphs, on the same inputs, and reports how their results differ
/// and from which layer on; docs/toolchain.md lists the keys. Throws InputError for bad options.
Json compare(ModelOptions model, ModelOptions reference, const CompareOptions& options);

}  // namespace tapetum
