#include "compiler/rewrite.h"

#include <algorithm>
#include <map>

#include "graph/unknown_rank.h"

namespace tapetum {
namespace {

/// A larger result is left for run time, where its memory is planned and its failure reported.
constexpr int64_t kLargestFold = int64_t{1} << 27;
/// Rules move a graph one way, so real ones settle in a few sweeps. Stopping early is harmless.
constexpr int kMostSweeps = 64;

bool can_fold(const Operation& operation, std::span<const Value> inputs) {
  const auto varies = [](const Value& input) { return input && !input.tensor(); };
  if (std::any_of(inputs.begin(), inputs.end(), varies)) return false;
  std::vector<TensorInfo> infos;
  for (const Value& input : inputs) infos.push_back(input.info());
  const std::vector<TensorInfo> outputs = operation.infer(infos);
  return std::all_of(outputs.begin(), outputs.end(), [](const TensorInfo& output) {
    const Dim count = product(output.shape);
    return count.is_number() && count.number() <= kLargestFold;
  });
}

/// One pass from inputs to outputs. A rule sees its operands already rewritten.
class Sweep {
 public:
  Sweep(const Graph& graph, std::span<const Rule> rules) : rules_(rules), uses_before_(graph) {
    const std::vector<Value> nodes = graph.nodes();
    for (const Value& value : nodes) {
      for (const Value& input : value.node().inputs) ++unread_[input];
    }
    for (const NamedValue& output : graph.outputs) ++unread_[output.value];
    for (const Value& input : graph.inputs) around_.sizes.witness(input);
    for (const Value& value : nodes) visit(value);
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
      if (!unread_.contains(original)) continue;
      const Value result = improve(outputs[index]);
      changed_ |= result != original;
      if (!result.is("Constant")) around_.uses.inherit(result, uses_before_, original);
      around_.sizes.witness(result);
      replacements_[original] = result;
    }
  }

  /// Forgets a replacement after its last reader, so that folding's intermediates are freed.
  Value take(const Value& input) {
    Value result = replacements_.at(input);
    if (--unread_[input] == 0) replacements_.erase(input);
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
          theirs.attributes == operation.attributes && theirs.branches == operation.branches &&
          other.node().inputs == inputs) {
        return other;
      }
    }
    if (inputs == old.node().inputs) return alike.emplace_back(old);
    return alike.emplace_back(make_node(operation, std::move(inputs)));
  }

  Value improve(const Value& value) {
    if (value.tensor()) return as_constant(value);
    if (!has_known_ranks(value.node())) return value;
    for (const Rule rule : rules_) {
      if (Value better = rule(value, around_)) return better;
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
  Uses uses_before_;
  Surroundings around_;
  std::unordered_map<Value, int> unread_;
  std::unordered_map<Value, Value> replacements_;
  std::unordered_map<size_t, std::vector<Value>> nodes_;
  std::map<std::string, Value> small_constants_;
  bool changed_ = false;
};

}  // namespace

Uses::Uses(const Graph& graph) {
  const auto note = [&](const Value& value, bool whole) {
    Readers& readers = readers_[value];
    ++readers.all;
    readers.whole += whole ? 1 : 0;
  };
  for (const Value& value : graph.nodes()) {
    const bool takes_part = value.is("Slice") || value.is("Split") || value.is("Gather");
    for (size_t i = 0; i < value.node().inputs.size(); ++i) {
      if (!reads_only_shape(value, i)) note(value.operand(i), i > 0 || !takes_part);
    }
  }
  for (const NamedValue& output : graph.outputs) note(output.value, true);
}

Uses::Readers Uses::readers(const Value& value) const {
  const auto found = readers_.find(value);
  return found == readers_.end() ? Readers() : found->second;
}

void Uses::inherit(const Value& heir, const Uses& before, const Value& value) {
  const Readers more = before.readers(value);
  Readers& readers = readers_[heir];
  readers.all += more.all;
  readers.whole += more.whole;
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
