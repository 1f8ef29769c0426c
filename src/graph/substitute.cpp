#include "graph/substitute.h"

namespace tapetum {

std::vector<NamedValue> substitute(const Graph& graph,
                                   std::unordered_map<Value, Value> replacements) {
  const auto replaced = [&](const Value& value) {
    const auto found = replacements.find(value);
    return found == replacements.end() ? value : found->second;
  };
  for (const Value& old : graph.nodes()) {
    const Node& node = old.node();
    std::vector<Value> inputs;
    inputs.reserve(node.inputs.size());
    for (const Value& input : node.inputs) inputs.push_back(replaced(input));
    if (inputs == node.inputs) continue;

    const Value fresh = make_node(node.operation, std::move(inputs));
    for (int index = 0; index < std::ssize(node.outputs); ++index) {
      const Value output = fresh.sibling(index);
      replacements.emplace(old.sibling(index),
                           output.tensor() ? Value::constant(output.tensor()) : output);
    }
  }
  std::vector<NamedValue> outputs = graph.outputs;
  for (NamedValue& output : outputs) output.value = replaced(output.value);
  return outputs;
}

}  // namespace tapetum
