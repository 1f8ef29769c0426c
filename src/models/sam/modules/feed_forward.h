#pragma once

#include "models/common/layers.h"

namespace tapetum::sam {

/// The first generation's block of two layers, which ends as wide as it starts.
Value mlp_block(const Value& x, const Weights& weights, int64_t hidden, nn::Activation activation);

/// `layers` linear layers, but at least two, with the activation between them.
Value feed_forward(const Value& x, const Weights& weights, int64_t hidden, int64_t outputs,
                   int64_t layers, nn::Activation activation = op::relu);

}  // namespace tapetum::sam
