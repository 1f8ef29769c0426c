#pragma once

#include "graph/graph.h"

namespace tapetum::ort {

/// The same graph in standard operators, and without those that few providers have. Throws
/// ModelError for an operator that has no such form.
Graph lower(Graph graph);

}  // namespace tapetum::ort
