#pragma once

#include <string>
#include <vector>

#include "formats/onnx/model.h"
#include "graph/graph.h"

namespace tapetum::onnx {

/// Smaller tensors may hold shapes, which ONNX's shape inference reads only from the model itself.
inline constexpr size_t kSmallestExternal = 1024;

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

/// A ModelProto around a graph whose initialisers have been added to its message.
std::string encode_model(const ExportedGraph& graph);

}  // namespace tapetum::onnx
