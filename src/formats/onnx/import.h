#pragma once

#include "base/observer.h"
#include "formats/onnx/tensors.h"
#include "graph/graph.h"

namespace tapetum::onnx {

/// The graph of a model whose calls and branches are known not to nest or multiply without end.
/// Throws ModelError.
Graph import_graph(const Model& model, TensorReader& tensors, const Observer& observer);

}  // namespace tapetum::onnx
