#pragma once

#include <string>
#include <vector>

#include "formats/onnx/model.h"
#include "graph/graph.h"

namespace tapetum::onnx {

struct Initialiser {
  std::string name;
  Tensor tensor;
  /// The type to store it as.
  DType dtype;
};

struct ExportedGraph {
  /// A GraphProto without its initialisers.
  std::string message;
  /// Those of its branches too.
  std::vector<Initialiser> initialisers;
  Opsets opsets;
};

/// Names every value and encodes the nodes. With `float16_weights`, a weight that float16 can hold
/// is followed by a Cast back to float32. Throws Error if two ports share a name.
ExportedGraph export_graph(const Graph& graph, bool float16_weights);

}  // namespace tapetum::onnx
