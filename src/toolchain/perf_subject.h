#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/sam/sam.h"
#include "toolchain/perf.h"

namespace tapetum {

/// What is to be timed, ready to run.
struct PerfSubject {
  ModelIdentity identity;
  /// Empty if it is not known.
  std::string task;
  std::vector<Component> components;
  int64_t batch_size = 1;
  /// Present if whole calls are to be timed.
  std::optional<Sam> sam;
};

/// Loads no more than the options time. Throws InputError for those that do not suit the model.
PerfSubject load_subject(const ModelOptions& model, const PerfOptions& options);

}  // namespace tapetum
