#include "backends/tenstorrent/rules/sizing.h"

#include <algorithm>

namespace tapetum::tenstorrent {

Sizing::Sizing(const Graph& graph, std::span<const Value> nodes, std::span<const Shape> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& input = graph.inputs[i];
    if (shape(input) != inputs[i]) infos_[input] = {input.dtype(), to_dims(inputs[i])};
  }
  const auto differs = [&](const Value& value) { return infos_.contains(value); };
  for (const Value& value : nodes) {
    const Node& node = value.node();
    if (std::none_of(node.inputs.begin(), node.inputs.end(), differs)) continue;
    std::vector<TensorInfo> operands;
    operands.reserve(node.inputs.size());
    for (const Value& input : node.inputs) operands.push_back(info(input));
    int index = 0;
    for (TensorInfo& output : node.operation.infer(operands)) {
      infos_[value.sibling(index++)] = std::move(output);
    }
  }
}

const TensorInfo& Sizing::info(const Value& value) const {
  const auto found = infos_.find(value);
  return found == infos_.end() ? value.info() : found->second;
}

std::optional<Shape> Sizing::shape(const Value& value) const {
  const TensorInfo& known = info(value);
  return known.has_rank ? to_shape(known.shape) : std::nullopt;
}

std::vector<Shape> shapes_of(std::span<const Tensor> tensors) {
  std::vector<Shape> shapes;
  shapes.reserve(tensors.size());
  for (const Tensor& tensor : tensors) shapes.push_back(tensor.shape());
  return shapes;
}

}  // namespace tapetum::tenstorrent
