#pragma once

#include "graph/graph.h"

namespace tapetum::ort {

/// The same graph in standard operators, and without DeformConv, which few providers have.
Graph lower(const Graph& graph);

}  // namespace tapetum::ort
