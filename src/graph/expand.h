#pragma once

#include "graph/graph.h"

namespace tapetum {

/// The same graph with the operators of fused.h spelled out in standard ones, much as PyTorch
/// exports them. A Resize to fixed sizes loses its `axes`. Sizes that are symbols stay so. The
/// branches of an If are left as they are. No operand may be empty, as Reshape copies an axis of 0.
Graph expand_fused(const Graph& graph);

}  // namespace tapetum
