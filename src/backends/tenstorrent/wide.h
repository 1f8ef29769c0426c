#pragma once

#include <unordered_set>

#include "graph/graph.h"

namespace tapetum::tenstorrent {

/// The values that need more than bf16's eight bits: coordinates, what is compared or ranked, and
/// small `results` such as boxes and scores, each back to the product or norm that it comes from.
std::unordered_set<Value> wide_values(std::span<const Value> nodes, std::span<const Value> results);

}  // namespace tapetum::tenstorrent
