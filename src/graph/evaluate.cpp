#include "graph/evaluate.h"

#include <unordered_map>

namespace tapetum {

std::vector<Tensor> evaluate(const Graph& graph, std::span<const Tensor> inputs) {
  if (inputs.size() != graph.inputs.size()) {
    fail<InputError>("the graph takes {} inputs, not {}", graph.inputs.size(), inputs.size());
  }
  std::unordered_map<Value, Tensor> tensors;
  for (size_t i = 0; i < inputs.size(); ++i) tensors[graph.inputs[i]] = inputs[i];
  for (const Value& value : graph.nodes()) {
    if (value.is("Constant")) tensors[value] = value.tensor();
    if (value.is("Constant") || value.is("Input")) continue;
    std::vector<Tensor> operands;
    for (const Value& input : value.node().inputs) operands.push_back(tensors[input]);
    int index = 0;
    for (Tensor& result : value.node().operation.evaluate(operands)) {
      tensors[value.sibling(index++)] = std::move(result);
    }
  }
  std::vector<Tensor> outputs;
  outputs.reserve(graph.outputs.size());
  for (const NamedValue& output : graph.outputs) outputs.push_back(tensors[output.value]);
  return outputs;
}

}  // namespace tapetum
