#pragma once

#include <vector>

#include "models/sam/config.h"

namespace tapetum::sam {

/// SAM 2's neck: brings each stage's features to `outputs` channels and passes coarse ones down.
/// Both lists are finest first.
std::vector<Value> feature_pyramid(const std::vector<Value>& stages, const Weights& weights,
                                   const HieraConfig& config, int64_t outputs);

}  // namespace tapetum::sam
