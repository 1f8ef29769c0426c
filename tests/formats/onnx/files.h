#pragma once

#include <string>
#include <vector>

#include "formats/onnx/encode.h"
#include "formats/onnx/fields.h"

/// Spells out ONNX files, sound or not. Each function gives a field, and fields join with +.
namespace tapetum::test::proto {

using onnx::encode::bytes;
using onnx::encode::number;
using Names = std::vector<std::string>;
namespace field = onnx::field;

inline std::string input(const std::string& name, const TensorInfo& info) {
  return bytes(field::graph::kInput, onnx::encode::value_info(name, info));
}

inline std::string output(const std::string& name, const TensorInfo& info) {
  return bytes(field::graph::kOutput, onnx::encode::value_info(name, info));
}

/// Of no declared type.
inline std::string output(const std::string& name) {
  return bytes(field::graph::kOutput, bytes(field::value_info::kName, name));
}

inline std::string initialiser(const std::string& name, const Tensor& tensor,
                               const std::optional<onnx::ExternalData>& external = {}) {
  return bytes(field::graph::kInitialiser, onnx::encode::tensor(name, tensor, external));
}

inline std::string attribute(const std::string& name, const Attribute& value) {
  return bytes(field::node::kAttribute, onnx::encode::attribute(name, value));
}

inline std::string branches(const std::string& if_true, const std::string& if_false) {
  return bytes(field::node::kAttribute, onnx::encode::graph_attribute("then_branch", if_true)) +
         bytes(field::node::kAttribute, onnx::encode::graph_attribute("else_branch", if_false));
}

inline std::string domain(const std::string& name) { return bytes(field::node::kDomain, name); }

/// Named after its first output. `place` differs in a function.
inline std::string node(const std::string& op, const Names& inputs, const Names& outputs,
                        const std::string& more = "", uint32_t place = field::graph::kNode) {
  std::string fields = bytes(field::node::kOperator, op) + bytes(field::node::kName, outputs[0]);
  for (const std::string& name : inputs) fields += bytes(field::node::kInput, name);
  for (const std::string& name : outputs) fields += bytes(field::node::kOutput, name);
  return bytes(place, fields + more);
}

inline std::string model(const std::string& graph, int64_t opset = 17) {
  return number(field::model::kIrVersion, 8) + bytes(field::model::kGraph, graph) +
         bytes(field::model::kOpset, number(field::opset::kVersion, opset));
}

}  // namespace tapetum::test::proto
