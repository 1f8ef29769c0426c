#include "toolchain/node_fates.h"

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "graph/branches.h"

namespace tapetum {
namespace {

constexpr const char* kAtLoad = "settled at load, from constants and shapes";
constexpr const char* kAbsorbed = "absorbed into another operator by a rewrite";

bool is_leaf(const Value& value) { return value.is("Input") || value.is("Constant"); }

/// Rewrites keep a node's name, so a copy whose names are unique shows what became of each.
class Tagger {
 public:
  Graph tagged(Graph graph) {
    std::unordered_map<const Node*, Value> copies;
    std::unordered_set<const Node*> varying;
    const auto copy_of = [&](const Value& value) {
      return !value || is_leaf(value) ? value : copies.at(&value.node()).sibling(value.index());
    };
    for (const Value& value : graph.nodes()) {
      if (value.is("Input")) varying.insert(&value.node());
      if (is_leaf(value)) continue;
      std::vector<Value> inputs;
      for (const Value& input : value.node().inputs) {
        inputs.push_back(copy_of(input));
        if (input && varying.contains(&input.node()) && !value.is("Shape"))
          varying.insert(&value.node());
      }
      const Operation operation = tagged(value.node().operation, varying.contains(&value.node()));
      copies[&value.node()] = make_node(operation, std::move(inputs));
    }
    for (NamedValue& output : graph.outputs) output.value = copy_of(output.value);
    return graph;
  }

  void note(const NodeTreatment& survivor) {
    const auto found = places_.find(survivor.name);
    if (found == places_.end()) return;
    NodeTreatment& node = nodes_[found->second];
    const bool is_first = node.reason == kAtLoad || node.reason == kAbsorbed;
    if (!is_first && node.treatment >= survivor.treatment) return;
    node.treatment = survivor.treatment;
    node.reason = survivor.reason;
  }

  const std::vector<NodeTreatment>& nodes() const { return nodes_; }

 private:
  Operation tagged(Operation operation, bool varies) {
    nodes_.push_back({std::string(operation.op->name), operation.name,
                      varies ? Treatment::kFused : Treatment::kFolded,
                      varies ? kAbsorbed : kAtLoad});
    operation.name += fmt::format("#{}", nodes_.size());
    places_[operation.name] = nodes_.size() - 1;
    if (const auto branches = operation.branches) {
      operation.branches = std::make_shared<const Branches>(
          Branches{tagged(branches->if_true), tagged(branches->if_false)});
    }
    return operation;
  }

  std::vector<NodeTreatment> nodes_;
  std::map<std::string, size_t> places_;
};

/// Finds the graph's node for each of a file's: by name and operator, or else by either alone.
class Matcher {
 public:
  explicit Matcher(std::span<const NodeTreatment> nodes) {
    for (const NodeTreatment& node : nodes) {
      unclaimed_[{node.name, node.op}].push_back(&node);
      if (!node.name.empty()) last_named_[node.name] = &node;
    }
  }

  /// Null if reading the file left nothing of it.
  const NodeTreatment* find(const OnnxNode& node) {
    for (const std::string& name : {node.name, std::string()}) {
      auto& queue = unclaimed_[{name, node.op}];
      if (queue.empty()) continue;
      const NodeTreatment* found = queue.front();
      queue.pop_front();
      return found;
    }
    const auto found = last_named_.find(node.name);
    return found == last_named_.end() ? nullptr : found->second;
  }

 private:
  std::map<std::pair<std::string, std::string>, std::deque<const NodeTreatment*>> unclaimed_;
  std::map<std::string, const NodeTreatment*> last_named_;
};

}  // namespace

std::vector<OnnxNode> list_nodes(const Graph& graph) {
  std::vector<OnnxNode> nodes;
  std::unordered_map<const Node*, std::string> names;
  for (const Value& value : graph.nodes()) {
    if (value.is("Input")) continue;
    std::string name = value.node().operation.name;
    const auto& inputs = value.node().inputs;
    for (auto input = inputs.rbegin(); name.empty() && input != inputs.rend(); ++input) {
      if (*input) name = names[&input->node()];
    }
    if (!value.is("Constant"))
      nodes.push_back({std::string(value.node().operation.op->name), name});
    names[&value.node()] = std::move(name);
  }
  return nodes;
}

NodeFates follow_nodes(std::span<const OnnxNode> nodes, const Graph& graph,
                       const BackendRoute& target, std::span<const Tensor> sample_inputs) {
  Tagger tagger;
  const Graph prepared = target.backend->prepare(tagger.tagged(graph));
  NodeFates fates{.rewritten = target.backend->explain(prepared, target.route, sample_inputs)};
  for (const NodeTreatment& survivor : fates.rewritten.nodes) tagger.note(survivor);
  Matcher matcher(tagger.nodes());
  for (const OnnxNode& node : nodes) {
    const NodeTreatment* found = matcher.find(node);
    fates.given.push_back(found != nullptr
                              ? NodeTreatment{node.op, node.name, found->treatment, found->reason}
                              : NodeTreatment{node.op, node.name, Treatment::kFolded, kAtLoad});
  }
  return fates;
}

}  // namespace tapetum
