#pragma once

#include <vector>

#include "formats/onnx/model.h"

namespace tapetum::onnx {

/// The graph's nodes, producers before consumers and otherwise in the file's order. Throws
/// ModelError for a cycle.
std::vector<const NodeProto*> sorted_nodes(const GraphProto& graph);

}  // namespace tapetum::onnx
