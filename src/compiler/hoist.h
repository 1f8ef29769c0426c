#pragma once

#include <vector>

#include "graph/graph.h"

namespace tapetum {

/// A graph in two parts, so that work on inputs that seldom change need not be repeated.
struct Hoisted {
  /// Takes the inputs at `steady_inputs`. Has no outputs if there is nothing to hoist.
  Graph once;
  std::vector<size_t> steady_inputs;
  /// Takes all the original inputs, and then the outputs of `once`.
  Graph each;
};

/// Takes out of an optimised graph all that depends only on its first `count` inputs.
Hoisted hoist(const Graph& graph, size_t count);

}  // namespace tapetum
