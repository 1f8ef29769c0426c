#pragma once

#include "models/sam/config.h"

namespace tapetum::sam {

/// SAM's image encoder: a vision transformer with windows, and a neck that ends in `outputs`
/// channels. Takes and gives [1, height, width, channels].
Value vit(const Value& pixels, const Weights& weights, const VitConfig& config, int64_t outputs);

}  // namespace tapetum::sam
