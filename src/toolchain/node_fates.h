#pragma once

#include <span>
#include <vector>

#include "formats/onnx/reader.h"
#include "runtime/backends.h"

namespace tapetum {

struct NodeFates {
  /// One for each node as given, in their order.
  std::vector<NodeTreatment> given;
  /// The nodes that the rewrites leave.
  Explanation rewritten;
};

/// The nodes of a graph that no file lists. One without a name takes its operand's.
std::vector<OnnxNode> list_nodes(const Graph& graph);

/// Has a back end rewrite `graph`, which was made from `nodes`, and explain the result.
NodeFates follow_nodes(std::span<const OnnxNode> nodes, const Graph& graph,
                       const BackendRoute& target, std::span<const Tensor> sample_inputs);

}  // namespace tapetum
