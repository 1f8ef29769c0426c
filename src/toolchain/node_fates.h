#pragma once

#include <span>
#include <vector>

#include "compiler/treatment.h"
#include "formats/onnx/reader.h"

namespace tapetum {

struct NodeFates {
  /// One for each node as given, in their order.
  std::vector<NodeTreatment> given;
  /// The nodes that the rewrites leave.
  std::vector<NodeTreatment> rewritten;
};

/// The nodes of a graph that no file lists. One without a name takes its operand's.
std::vector<OnnxNode> list_nodes(const Graph& graph);

/// Rewrites `graph`, which was made from `nodes`, and asks the CPU back end about the result.
NodeFates follow_nodes(std::span<const OnnxNode> nodes, const Graph& graph);

}  // namespace tapetum
