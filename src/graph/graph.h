#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "graph/operator.h"

namespace tapetum {

struct Node;

/// One output of a node. Nodes are immutable and own their inputs, so a graph cannot have a cycle,
/// a rewrite builds new nodes beside the old, and whatever no output needs frees itself.
class Value {
 public:
  /// An absent optional input.
  Value() = default;
  Value(std::shared_ptr<const Node> node, int index) : node_(std::move(node)), index_(index) {}

  static Value input(std::string name, DType dtype, Dims shape);
  static Value input(std::string name, const TensorInfo& info);
  static Value constant(const Tensor& tensor, std::string name = {});

  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Value&) const = default;

  const Node& node() const { return *node_; }
  int index() const { return index_; }
  /// Another output of the same node.
  Value sibling(int index) const { return {node_, index}; }

  /// Tests false for an absent value.
  const TensorInfo& info() const;
  DType dtype() const { return info().dtype; }
  const Dims& shape() const { return info().shape; }
  int rank() const { return info().rank(); }
  const Dim& dim(int64_t axis) const { return info().dim(axis); }
  /// The contents; tests false unless they are known.
  const Tensor& tensor() const { return info().constant; }

  /// Whether the operator of that name produces it.
  bool is(std::string_view op) const;
  /// The producer's input; absent where `index` is past the last.
  const Value& operand(size_t index) const;
  const Attributes& attributes() const;

 private:
  friend struct Node;

  std::shared_ptr<const Node> node_;
  int index_ = 0;
};

/// Inputs and constants are nodes too, of the operators "Input" and "Constant".
struct Node {
  Node(Operation performed, std::vector<Value> operands, std::vector<TensorInfo> results);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  Operation operation;
  std::vector<Value> inputs;
  std::vector<TensorInfo> outputs;
};

/// Makes a node and returns its first output. Throws ModelError if the inputs do not suit.
Value make_node(Operation operation, std::vector<Value> inputs);
Value make_node(std::string_view op, std::vector<Value> inputs, Attributes attributes = {},
                std::string name = {});

struct NamedValue {
  std::string name;
  Value value;
};

struct Graph {
  /// Made by Value::input.
  std::vector<Value> inputs;
  std::vector<NamedValue> outputs;

  /// The first output of every node that the graph's outputs need, producers before consumers.
  std::vector<Value> nodes() const;
};

/// One line for each node that is not a constant.
std::string to_string(const Graph& graph);

}  // namespace tapetum

template <>
struct std::hash<tapetum::Value> {
  size_t operator()(const tapetum::Value& value) const {
    return value ? std::hash<const void*>()(&value.node()) + value.index() : 0;
  }
};
