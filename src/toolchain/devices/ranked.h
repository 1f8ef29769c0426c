#pragma once

#include <vector>

#include "base/tensor.h"

namespace tapetum {

/// The rest are near the cut, where rounding decides which proposals are kept at all.
inline constexpr double kPairedShare = 0.75;

/// A detector's outputs may be a ranked list: a column for each proposal, with integer labels.
/// Rounding then reorders near-ties. If they are, this pairs each of the reference's proposals with
/// a different one of ours, the nearest first, keeps kPairedShare of the pairs, and returns true.
bool pair_ranked(std::vector<Tensor>& ours, std::vector<Tensor>& reference);

}  // namespace tapetum
