#pragma once

#include "graph/graph.h"

namespace tapetum {

/// Applies every portable rewrite. The result has the same inputs and, up to rounding, outputs.
Graph optimise(Graph graph);

}  // namespace tapetum
