#include "compiler/rewrite.h"

#include <algorithm>
#include <map>

namespace tapetum {
namespace {

/// A larger result is left for run time, where its memory is planned and its failure reported.
constexpr int64_t kLargestFold = int64_t{1} << 27;
/// Rules move a graph one way, so real ones settle in a few sweeps. Stopping early is harmless.
constexpr int kMostSweeps = 64;

bool can_fold(const Operation& operation, std::span<const Value> inputs) {
  std::vector<TensorInfo> infos;
  for (const Value& input : inputs) {
    if (input && !input.tensor()) return false;
    infos.push_back(input.info());
  }
  const std::vector<TensorInfo> outputs = operation.infer(infos);
  return std::all_of(outputs.begin(), outputs.end(), [](const TensorInfo& output) {
    const Dim count = product(output.shape);
    return count.is_number() && count.number() <= kLargestFold;
  });
}

/// One pass from inputs to outputs. A rule sees its operands already rewritten.
class Sweep {
 public:
  Sweep(const Graph& graph, std::span<const Rule> rules) : rules_(rules), unread_(graph) {
    for (const Value& value : graph.nodes()) visit(value);
  }

  bool changed() const { return changed_; }
  Value replacement(const Value& value) const { return replacements_.at(value); }

 private:
  void visit(const Value& old) {
    std::vector<Value> inputs;
    for (const Value& input : old.node().inputs) inputs.push_back(input ? take(input) : input);
    std::vector<Value> outputs = rebuild(old, std::move(inputs));
    for (size_t index = 0; index < outputs.size(); ++index) {
      const Value original = old.sibling(static_cast<int>(index));
      const int readers = unread_.count(original);
      if (readers == 0) continue;
      const Value result = improve(outputs[index]);
      changed_ |= result != original;
      if (!result.is("Constant")) uses_.add(result, readers);
      replacements_[original] = result;
    }
  }

  /// Forgets a replacement after its last reader, so that folding's intermediates are freed.
  Value take(const Value& input) {
    Value result = replacements_.at(input);
    unread_.add(input, -1);
    if (unread_.count(input) == 0) replacements_.erase(input);
    return result;
  }

  std::vector<Value> rebuild(const Value& old, std::vector<Value> inputs) {
    if (old.is("Input") || old.is("Constant")) return {old};
    const Operation& operation = old.node().operation;
    std::vector<Value> outputs;
    if (can_fold(operation, inputs)) {
      std::vector<Tensor> constants;
      constants.reserve(inputs.size());
      for (const Value& input : inputs) constants.push_back(input.tensor());
      for (const Tensor& result : operation.evaluate(constants)) {
        outputs.push_back(Value::constant(result, operation.name));
      }
      for (const Tensor& constant : constants) constant.release_pages();
      return outputs;
    }
    const Value node = find_or_make(old, std::move(inputs));
    for (int i = 0; i < operation.output_count; ++i) outputs.push_back(node.sibling(i));
    return outputs;
  }

  Value find_or_make(const Value& old, std::vector<Value> inputs) {
    const Operation& operation = old.node().operation;
    size_t hash = std::hash<const void*>()(operation.op);
    for (const Value& input : inputs) hash = hash * 31 + std::hash<Value>()(input);
    std::vector<Value>& alike = nodes_[hash];
    for (const Value& other : alike) {
      const Operation& theirs = other.node().operation;
      if (theirs.op == operation.op && theirs.output_count == operation.output_count &&
          theirs.attributes == operation.attributes && other.node().inputs == inputs) {
        return other;
      }
    }
    alike.push_back(inputs == old.node().inputs ? old : make_node(operation, std::move(inputs)));
    return alike.back();
  }

  Value improve(const Value& value) {
    if (value.tensor()) return as_constant(value);
    for (const Rule rule : rules_) {
      if (Value better = rule(value, uses_)) return better;
    }
    return value;
  }

  /// Equal small constants become one node, so that their readers can merge.
  Value as_constant(const Value& value) {
    const Tensor& tensor = value.tensor();
    Value constant = value.is("Constant") ? value : Value::constant(tensor);
    if (tensor.count() > kSmallTensor) return constant;
    std::string key = describe(tensor);
    key.append(reinterpret_cast<const char*>(tensor.bytes()), tensor.byte_size());
    return small_constants_.emplace(std::move(key), constant).first->second;
  }

  std::span<const Rule> rules_;
  Uses unread_;
  Uses uses_;
  std::unordered_map<Value, Value> replacements_;
  std::unordered_map<size_t, std::vector<Value>> nodes_;
  std::map<std::string, Value> small_constants_;
  bool changed_ = false;
};

}  // namespace

Uses::Uses(const Graph& graph) {
  for (const Value& value : graph.nodes()) {
    for (const Value& input : value.node().inputs) add(input, 1);
  }
  for (const NamedValue& output : graph.outputs) add(output.value, 1);
}

int Uses::count(const Value& value) const {
  const auto found = counts_.find(value);
  return found == counts_.end() ? 0 : found->second;
}

Graph rewrite(Graph graph, std::span<const Rule> rules) {
  for (int round = 0; round < kMostSweeps; ++round) {
    const Sweep sweep(graph, rules);
    if (!sweep.changed()) break;
    for (NamedValue& output : graph.outputs) output.value = sweep.replacement(output.value);
  }
  return graph;
}

}  // namespace tapetum
