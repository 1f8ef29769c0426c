#pragma once

#include <vector>

#include "graph/graph.h"

namespace tapetum {

/// Thrown by a shape rule whose outputs' rank depends on the length of a list that is a symbol.
class UnknownLength : public ModelError {
 public:
  using ModelError::ModelError;
};

/// The shape rule's result for any arguments. Rules themselves see only inputs of known rank: for
/// the others, and after UnknownLength, this gives the outputs' types and little more.
std::vector<TensorInfo> apply_rule_at_any_rank(const Operator& op, const ShapeArguments& arguments);

/// Whether the ranks of a node's inputs and outputs are all known. Rewrites and kernels take only
/// such nodes; the others run on their references.
bool has_known_ranks(const Node& node);

}  // namespace tapetum
