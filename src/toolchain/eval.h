#pragma once

#include "base/json.h"
#include "models/common/model.h"
#include "toolchain/datasets/samples.h"

namespace tapetum {

/// Scores a model's masks against a data set's labels; docs/toolchain.md lists the keys.
/// Throws InputError for a bad data set, or if no sample could be scored.
Json evaluate(const ModelOptions& model, const SampleOptions& options);

}  // namespace tapetum
