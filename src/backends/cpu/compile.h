#pragma once

#include <memory>

#include "backends/cpu/format.h"
#include "compiler/program.h"
#include "graph/graph.h"

namespace tapetum::cpu {

/// Turns an optimised graph into a program for this machine. Weights are packed on `workers`, and
/// each is released as soon as it is packed, unless the caller kept a copy of the graph.
std::unique_ptr<Program> compile(Graph graph, const Target& target, const Workers& workers);

}  // namespace tapetum::cpu
