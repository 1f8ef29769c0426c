#pragma once

#include <vector>

#include "models/sam/config.h"

namespace tapetum::sam {

/// SAM 2's backbone. Gives each stage's last features, finest first, as [1, height, width,
/// channels].
std::vector<Value> hiera(const Value& pixels, const Weights& weights, const HieraConfig& config);

}  // namespace tapetum::sam
