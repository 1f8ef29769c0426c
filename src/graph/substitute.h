#pragma once

#include <unordered_map>

#include "graph/graph.h"

namespace tapetum {

/// The graph's outputs, computed from other values in place of some of its own. Shapes are inferred
/// afresh, and whatever that makes known becomes a constant. Throws ModelError if a node cannot
/// take its new inputs.
std::vector<NamedValue> substitute(const Graph& graph,
                                   std::unordered_map<Value, Value> replacements);

}  // namespace tapetum
