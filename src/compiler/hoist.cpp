#include "compiler/hoist.h"

#include <algorithm>
#include <unordered_set>

#include "compiler/patterns.h"
#include "graph/substitute.h"

namespace tapetum {

Hoisted hoist(const Graph& graph, size_t count) {
  std::unordered_set<const Node*> steady;
  for (size_t i = 0; i < std::min(count, graph.inputs.size()); ++i)
    steady.insert(&graph.inputs[i].node());
  const auto is_steady = [&](const Value& value) {
    return !value || value.is("Constant") || steady.contains(&value.node());
  };
  // A tensor of sizes stays, or the shapes that follow from it would be unknown.
  const auto can_hand_over = [](const TensorInfo& info) {
    return info.has_rank && to_shape(info.shape) && !info.elements;
  };

  Hoisted parts{.each = {graph.inputs, {}}};
  std::unordered_map<Value, Value> ports;
  const auto hand_over = [&](Value value) {
    while (is_reshaping(value)) value = value.operand(0);
    if (!value || value.is("Input") || value.is("Constant") || ports.contains(value)) return;
    const std::string name = fmt::format("hoisted.{}", ports.size());
    ports[value] = parts.each.inputs.emplace_back(Value::input(name, value.dtype(), value.shape()));
    parts.once.outputs.push_back({name, value});
  };
  for (const Value& value : graph.nodes()) {
    if (value.is("Input") || value.is("Constant")) continue;
    const Node& node = value.node();
    if (std::all_of(node.inputs.begin(), node.inputs.end(), is_steady) &&
        std::all_of(node.outputs.begin(), node.outputs.end(), can_hand_over)) {
      steady.insert(&node);
      continue;
    }
    for (const Value& input : node.inputs) {
      if (is_steady(input)) hand_over(input);
    }
  }
  parts.each.outputs = substitute(graph, std::move(ports));

  const std::vector<Value> needed = parts.once.nodes();
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (std::find(needed.begin(), needed.end(), graph.inputs[i]) == needed.end()) continue;
    parts.steady_inputs.push_back(i);
    parts.once.inputs.push_back(graph.inputs[i]);
  }
  return parts;
}

}  // namespace tapetum
