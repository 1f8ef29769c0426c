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

struct ExportOptions {
  /// A weight that float16 can hold is stored so, and followed by a Cast back to float32.
  bool float16_weights = false;
  /// Names GridSample's modes as opset 16 did, for a reader that knows no others.
  bool older_grid_modes = false;
};

/// Names every value and encodes the nodes. Throws Error if two ports share a name.
ExportedGraph export_graph(const Graph& graph, const ExportOptions& options);

/// A ModelProto around a graph whose initialisers have been added to its message.
std::string encode_model(const ExportedGraph& graph);

}  // namespace tapetum::onnx
