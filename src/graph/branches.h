#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace tapetum {

/// The two graphs of an "If" node, of which a run evaluates one. The node's first input is the
/// condition; its others are the inputs of either graph, which reads nothing else from outside.
struct Branches {
  Graph if_true;
  Graph if_false;

  /// What the two graphs' outputs have in common: their types, but maybe not sizes or ranks.
  std::vector<TensorInfo> outputs() const;
};

/// Returns the node's outputs. Throws ModelError if the parts do not suit each other.
std::vector<Value> make_if(const Value& condition, Branches branches, std::vector<Value> inputs,
                           std::string name = {});

/// Throws ModelError unless the condition is one bool.
bool holds(const Tensor& condition);

}  // namespace tapetum
