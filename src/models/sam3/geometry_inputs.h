#pragma once

#include <span>
#include <vector>

#include "models/sam/prompt.h"
#include "models/sam3/config.h"

namespace tapetum::sam3 {

/// The geometry encoder's inputs after the features, for boxes that are measured in the image's
/// sides. Each has a row for every example, and a last one for the token that needs none:
/// `boxes` and their `waves`; `kinds` (0 negative, 1 positive, 2 the last); and `row_shares` and
/// `column_shares`, which say how much of each cell RoIAlign puts in each bin.
std::vector<Tensor> geometry_inputs(std::span<const Example> examples, const Config& config);

}  // namespace tapetum::sam3
