#pragma once

#include "base/json.h"
#include "models/common/model.h"

namespace tapetum {

struct CheckOptions {
  /// Timed runs of each network, after the one whose outputs are compared.
  int iterations = 3;
};

/// Runs each of a model's networks where `model` says and on our CPU in fp32, with the same made-up
/// inputs. Reports how near the outputs are, both times, and whether all of them `agree`.
Json check_device(const ModelOptions& model, const CheckOptions& options);

}  // namespace tapetum
