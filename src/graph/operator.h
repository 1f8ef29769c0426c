#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/attributes.h"
#include "graph/tensor_info.h"

namespace tapetum {

/// An operator's inputs, as tensors or as what is known of them, with its attributes.
template <class Input>
struct Arguments {
  std::span<const Input> inputs;
  const Attributes& attributes;
  int output_count;

  /// An absent input, which tests false, where `index` is past the last.
  const Input& operator[](size_t index) const {
    static const Input absent;
    return index < inputs.size() ? inputs[index] : absent;
  }
};

using ShapeArguments = Arguments<TensorInfo>;
using DataArguments = Arguments<Tensor>;

/// What an operator means. Standard ones follow the newest ONNX opset; ours begin "tapetum.".
struct Operator {
  std::string_view name;
  /// The first `required_inputs` must be present.
  int required_inputs;
  /// Gives each output's type and shape. Throws ModelError for arguments that break the
  /// operator's rules, so that neither `reference` nor a kernel need check again.
  std::vector<TensorInfo> (*shape_rule)(const ShapeArguments&);
  /// Fills `outputs`, which arrive allocated as the shape rule says, in the plainest way. Kernels
  /// are tested against it, and it runs where there is no kernel.
  void (*reference)(const DataArguments&, std::span<Tensor> outputs);
};

/// Null if there is none of that name.
const Operator* find_operator(std::string_view name);
/// Sorted by name.
std::span<const Operator> all_operators();

struct Branches;

/// An operator with its attributes: a node, less its place in a graph.
struct Operation {
  const Operator* op;
  Attributes attributes;
  int output_count = 1;
  /// For messages and traces. May be empty.
  std::string name;
  /// Of an "If", which has them in place of a shape rule and a reference.
  std::shared_ptr<const Branches> branches;

  /// Applies the shape rule, and also computes outputs that are small and follow from constants,
  /// since other shapes may depend on them. Errors name the operation and its inputs.
  std::vector<TensorInfo> infer(std::span<const TensorInfo> inputs) const;
  /// Runs the reference.
  std::vector<Tensor> evaluate(std::span<const Tensor> inputs) const;
  /// As in "Conv 'neck.conv1'".
  std::string label() const;
};

/// Tensors of up to this many elements may hold shapes, so inference tracks their contents.
inline constexpr int64_t kSmallTensor = 64;

}  // namespace tapetum
