#include "formats/onnx/order.h"

#include <unordered_map>
#include <unordered_set>

#include "base/text.h"

namespace tapetum::onnx {
namespace {

Names names_read(const NodeProto& node);

/// The values of enclosing graphs that `graph` reads.
Names names_captured(const GraphProto& graph) {
  std::unordered_set<std::string_view> own;
  Names names;
  for (const ValueInfoProto& input : graph.inputs) own.insert(input.name);
  for (const TensorProto& tensor : graph.initialisers) own.insert(tensor.name);
  for (const ValueInfoProto& output : graph.outputs) names.push_back(output.name);
  for (const NodeProto& node : graph.nodes) {
    own.insert(node.outputs.begin(), node.outputs.end());
    for (const std::string_view name : names_read(node)) names.push_back(name);
  }
  std::erase_if(names, [&](std::string_view name) { return own.contains(name); });
  return names;
}

Names names_read(const NodeProto& node) {
  Names names = node.inputs;
  for (const AttributeProto& attribute : node.attributes) {
    if (!attribute.graph) continue;
    for (const std::string_view name : names_captured(*attribute.graph)) names.push_back(name);
  }
  return names;
}

}  // namespace

std::vector<const NodeProto*> sorted_nodes(const GraphProto& graph) {
  std::unordered_map<std::string_view, const NodeProto*> producers;
  for (const NodeProto& node : graph.nodes) {
    for (const std::string_view name : node.outputs) {
      if (!name.empty()) producers.emplace(name, &node);
    }
  }
  std::vector<const NodeProto*> order;
  // False while a node is on the path, and true once it is in the order.
  std::unordered_map<const NodeProto*, bool> placed;
  std::vector<std::pair<const NodeProto*, Names>> path;
  const auto enter = [&](const NodeProto* node) {
    if (placed.emplace(node, false).second) path.emplace_back(node, names_read(*node));
  };
  for (const NodeProto& root : graph.nodes) {
    for (enter(&root); !path.empty();) {
      auto& [node, unvisited] = path.back();
      if (unvisited.empty()) {
        placed[node] = true;
        order.push_back(node);
        path.pop_back();
        continue;
      }
      const auto producer = producers.find(unvisited.back());
      unvisited.pop_back();
      if (producer == producers.end()) continue;
      if (const auto seen = placed.find(producer->second); seen != placed.end() && !seen->second) {
        fail<ModelError>("the graph has a cycle: the value {} of {} depends on itself",
                         quote(producer->first), producer->second->label());
      }
      enter(producer->second);
    }
  }
  return order;
}

}  // namespace tapetum::onnx
