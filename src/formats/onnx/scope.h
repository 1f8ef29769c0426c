#pragma once

#include <unordered_map>
#include <vector>

#include "formats/onnx/tensors.h"
#include "graph/graph.h"

namespace tapetum::onnx {

/// What the branches of an If read from around it, and their inputs that stand for those values.
struct Captures {
  std::vector<Value> outside;
  std::vector<Value> inside;
};

/// The names that one graph can see.
class Scope {
 public:
  /// With `captures`, the graph will run by itself, so it gets `outer`'s values as inputs.
  explicit Scope(TensorReader& tensors, Scope* outer = nullptr, Captures* captures = nullptr)
      : tensors_(tensors), outer_(outer), captures_(captures) {}

  /// Throws ModelError if this graph has the name already.
  void define(std::string_view name, Value value);
  /// It is read when first used.
  void define(const TensorProto& initialiser);
  /// Nothing if the name is not defined. A function's input that was left out is an absent value.
  std::optional<Value> find(std::string_view name);

 private:
  struct Entry {
    Value value;
    const TensorProto* unread = nullptr;
  };

  void add(std::string_view name, Entry entry);
  Value capture(std::string_view name, const Value& value);

  TensorReader& tensors_;
  Scope* outer_;
  Captures* captures_;
  std::unordered_map<std::string_view, Entry> entries_;
};

}  // namespace tapetum::onnx
