#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"

namespace tapetum {

/// Runs a graph as it stands, on the operators' plain references: slow, and the measure of right.
/// Inputs and outputs are in the graph's order.
std::vector<Tensor> evaluate(const Graph& graph, std::span<const Tensor> inputs);

}  // namespace tapetum
