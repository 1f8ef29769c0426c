#pragma once

#include <vector>

#include "backends/cpu/isa.h"
#include "compiler/treatment.h"
#include "graph/graph.h"

namespace tapetum::cpu {

/// What compile() would do with each node of an optimised graph. No weight is packed.
std::vector<NodeTreatment> explain(const Graph& graph, Isa isa);

}  // namespace tapetum::cpu
