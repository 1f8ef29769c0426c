#include "graph/graph.h"

#include <unordered_map>
#include <unordered_set>

#include "base/text.h"

namespace tapetum {
namespace {

constexpr Operator kInput{"Input", 0, nullptr, nullptr};
constexpr Operator kConstant{"Constant", 0, nullptr, nullptr};

Value make_leaf(const Operator& op, std::string name, TensorInfo info) {
  return {std::make_shared<Node>(Operation{&op, {}, 1, std::move(name)}, std::vector<Value>{},
                                 std::vector{std::move(info)}),
          0};
}

}  // namespace

Value Value::input(std::string name, DType dtype, Dims shape) {
  return make_leaf(kInput, std::move(name), {dtype, std::move(shape)});
}

Value Value::input(std::string name, const TensorInfo& info) {
  TensorInfo declared(info.dtype, info.shape);
  declared.has_rank = info.has_rank;
  return make_leaf(kInput, std::move(name), std::move(declared));
}

Value Value::constant(const Tensor& tensor, std::string name) {
  return tensor ? make_leaf(kConstant, std::move(name), TensorInfo::of_constant(tensor)) : Value();
}

const TensorInfo& Value::info() const {
  static const TensorInfo absent;
  return node_ ? node_->outputs[index_] : absent;
}

bool Value::is(std::string_view op) const { return node_ && node_->operation.op->name == op; }

const Value& Value::operand(size_t index) const {
  static const Value absent;
  return node_ && index < node_->inputs.size() ? node_->inputs[index] : absent;
}

const Attributes& Value::attributes() const { return node_->operation.attributes; }

Node::Node(Operation performed, std::vector<Value> operands, std::vector<TensorInfo> results)
    : operation(std::move(performed)), inputs(std::move(operands)), outputs(std::move(results)) {}

Node::~Node() {
  // Frees ancestors in a loop: a long chain would overflow the stack if each freed the next.
  std::vector<Value> orphans = std::move(inputs);
  while (!orphans.empty()) {
    const Value value = std::move(orphans.back());
    orphans.pop_back();
    if (value.node_.use_count() != 1) continue;
    for (Value& input : const_cast<Node&>(*value.node_).inputs) orphans.push_back(std::move(input));
  }
}

Value make_node(Operation operation, std::vector<Value> inputs) {
  while (!inputs.empty() && !inputs.back()) inputs.pop_back();
  std::vector<TensorInfo> infos;
  infos.reserve(inputs.size());
  for (const Value& input : inputs) infos.push_back(input.info());
  std::vector<TensorInfo> outputs = operation.infer(infos);
  return {std::make_shared<Node>(std::move(operation), std::move(inputs), std::move(outputs)), 0};
}

Value make_node(std::string_view op, std::vector<Value> inputs, Attributes attributes,
                std::string name) {
  const Operator* found = find_operator(op);
  if (found == nullptr) fail<ModelError>("there is no operator {}", quote(op));
  return make_node({found, std::move(attributes), 1, std::move(name)}, std::move(inputs));
}

std::vector<Value> Graph::nodes() const {
  std::vector<Value> order;
  std::unordered_set<const Node*> seen;
  std::vector<std::pair<Value, size_t>> path;
  const auto enter = [&](const Value& value) {
    if (value && seen.insert(&value.node()).second) path.emplace_back(value.sibling(0), 0);
  };
  for (const NamedValue& output : outputs) {
    enter(output.value);
    while (!path.empty()) {
      auto& [value, next_input] = path.back();
      if (next_input < value.node().inputs.size()) {
        enter(value.operand(next_input++));
      } else {
        order.push_back(std::move(value));
        path.pop_back();
      }
    }
  }
  return order;
}

std::string to_string(const Graph& graph) {
  std::unordered_map<const Node*, size_t> numbers;
  const auto refer = [&](const Value& value) {
    if (!value || value.is("Constant")) return describe(value.info());
    return fmt::format("%{}", numbers[&value.node()]) +
           (value.index() == 0 ? "" : fmt::format(".{}", value.index()));
  };
  std::string text;
  for (const Value& value : graph.nodes()) {
    if (value.is("Constant")) continue;
    numbers.emplace(&value.node(), numbers.size());
    std::vector<std::string> operands;
    for (const Value& input : value.node().inputs) operands.push_back(refer(input));
    text += fmt::format("{} = {}({}) -> {}\n", refer(value), value.node().operation.label(),
                        join(operands), describe(value.info()));
  }
  for (const auto& [name, value] : graph.outputs) {
    text += fmt::format("output {} = {}\n", quote(name), refer(value));
  }
  return text;
}

}  // namespace tapetum
