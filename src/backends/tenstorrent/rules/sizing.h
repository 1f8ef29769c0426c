#pragma once

#include <optional>
#include <span>
#include <unordered_map>

#include "graph/graph.h"

namespace tapetum::tenstorrent {

/// The shape of every value of a graph, for some shapes of its inputs.
class Sizing {
 public:
  /// `nodes` are the graph's. Throws ModelError if one cannot take those shapes.
  Sizing(const Graph& graph, std::span<const Value> nodes, std::span<const Shape> inputs);

  /// None where it depends on data.
  std::optional<Shape> shape(const Value& value) const;

 private:
  const TensorInfo& info(const Value& value) const;

  /// Only those that differ from the graph's own.
  std::unordered_map<Value, TensorInfo> infos_;
};

std::vector<Shape> shapes_of(std::span<const Tensor> tensors);

}  // namespace tapetum::tenstorrent
