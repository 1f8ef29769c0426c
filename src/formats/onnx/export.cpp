#include "formats/onnx/export.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "base/version.h"
#include "formats/onnx/encode.h"
#include "formats/onnx/fields.h"
#include "graph/branches.h"
#include "graph/expand.h"

namespace tapetum::onnx {
namespace {

using Strings = std::vector<std::string>;
using ValueNames = std::unordered_map<Value, std::string>;

/// The one that came with opset 21. Later ones only add element types that we lack.
constexpr int64_t kWrittenIrVersion = 10;
/// The last opset to change the meaning of a node that older ones also accept.
constexpr int64_t kUsualOpset = 21;

/// An operator, or with `attribute` one of its attributes, that needs a later opset.
struct Novelty {
  std::string_view op;
  std::string_view attribute;
  int64_t since;
};

constexpr auto kNovelties = std::to_array<Novelty>({
    {"Attention", "", 24},
    {"Attention", "left_window_size", 25},
    {"Attention", "right_window_size", 25},
    {"Cast", "round_mode", 24},
    {"CastLike", "round_mode", 24},
    {"DequantizeLinear", "output_dtype", 23},
    {"Expm1", "", 29},
    {"Log1p", "", 29},
    {"MeanVarianceNormalization", "epsilon", 29},
    {"QuantizeLinear", "precision", 23},
    {"RMSNormalization", "", 23},
    {"Range", "stash_type", 27},
    {"RotaryEmbedding", "", 23},
    {"SpaceToDepth", "mode", 28},
    {"Swish", "", 24},
});

bool suits_float16(const Tensor& tensor) {
  if (tensor.dtype() != DType::kFloat32 || tensor.count() <= kSmallTensor) return false;
  constexpr float kLargest = 65504;
  const auto values = tensor.values<float>();
  const bool overflows = std::any_of(values.begin(), values.end(), [](float value) {
    return std::isfinite(value) && std::abs(value) > kLargest;
  });
  tensor.release_pages();
  return !overflows;
}

Attributes with_older_mode(const Attributes& attributes) {
  const auto mode = attributes.get<std::string>("mode", "linear");
  return attributes.with("mode", mode == "nearest" ? mode : "bi" + mode);
}

/// Hands out names that differ from one another.
class Namer {
 public:
  bool reserve(const std::string& name) { return taken_.insert(name).second; }

  std::string unique(const std::string& wanted) {
    std::string name = wanted;
    while (!reserve(name)) name = fmt::format("{}_{}", wanted, ++repeats_[wanted]);
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int64_t> repeats_;
};

class Exporter {
 public:
  explicit Exporter(const ExportOptions& options) : options_(options) {}

  ExportedGraph export_main(const Graph& graph) && {
    ValueNames names;
    std::string inputs;
    for (const Value& input : graph.inputs) {
      names[input] = input.node().operation.name;
      reserve_port(names[input]);
      inputs += encode::bytes(field::graph::kInput, encode::value_info(names[input], input.info()));
    }
    Strings outputs;
    for (const auto& [name, value] : graph.outputs) {
      // An input may be passed through under its own name.
      if (!names.contains(value) || names[value] != name) reserve_port(name);
      outputs.push_back(name);
    }
    const std::string body = export_body(graph, std::move(names), outputs);
    exported_.message = casts_ + body + inputs;
    return std::move(exported_);
  }

 private:
  void reserve_port(const std::string& name) {
    if (name.empty() || !values_.reserve(name)) {
      fail<Error>("each input and output needs a name of its own, and {} is not one", quote(name));
    }
  }

  /// `names` holds those of the graph's inputs.
  std::string export_body(const Graph& fused, ValueNames names, const Strings& outputs) {
    const Graph graph = expand_fused(fused);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Value& value = graph.outputs[i].value;
      if (!value.is("Constant")) names.emplace(value, outputs[i]);
    }
    std::string message;
    for (const Value& value : graph.nodes()) {
      if (value.is("Constant")) {
        names[value] = export_constant(value);
      } else if (!value.is("Input")) {
        message += export_node(value, names);
      }
    }
    std::string ports;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Value& value = graph.outputs[i].value;
      if (names[value] != outputs[i]) message += node("Identity", "", {names[value]}, {outputs[i]});
      const TensorInfo& info = fused.outputs[i].value.info();
      ports += encode::bytes(field::graph::kOutput, encode::value_info(outputs[i], info));
    }
    return message + encode::bytes(field::graph::kName, graphs_.unique("tapetum")) + ports;
  }

  /// Constants all belong to the main graph, where its branches can see them.
  std::string export_constant(const Value& value) {
    std::string& name = constants_[value];
    if (!name.empty()) return name;
    const std::string& given = value.node().operation.name;
    name = values_.unique(given.empty() ? "constant" : given);
    if (!options_.float16_weights || !suits_float16(value.tensor())) {
      exported_.initialisers.push_back({name, value.tensor(), value.dtype()});
      return name;
    }
    const std::string stored = values_.unique(name + ".fp16");
    exported_.initialisers.push_back({stored, value.tensor(), DType::kFloat16});
    casts_ += node("Cast", "", {stored}, {name},
                   {encode::attribute("to", static_cast<int64_t>(DType::kFloat32))});
    return name;
  }

  std::string export_node(const Value& first, ValueNames& names) {
    const Operation& operation = first.node().operation;
    const std::string stem =
        operation.name.empty() ? std::string(operation.op->name) : operation.name;
    Strings inputs;
    for (const Value& input : first.node().inputs) inputs.push_back(input ? names.at(input) : "");
    Strings outputs;
    for (int i = 0; i < operation.output_count; ++i) {
      std::string& name = names[first.sibling(i)];
      if (name.empty()) name = values_.unique(stem + "_output");
      outputs.push_back(name);
    }
    Strings attributes;
    const bool respelled = options_.older_grid_modes && first.is("GridSample");
    const Attributes given =
        respelled ? with_older_mode(operation.attributes) : operation.attributes;
    for (const auto& [name, value] : given.entries()) {
      attributes.push_back(encode::attribute(name, value));
    }
    if (operation.branches) {
      attributes = {encode::graph_attribute("then_branch",
                                            export_branch(operation.branches->if_true, inputs)),
                    encode::graph_attribute("else_branch",
                                            export_branch(operation.branches->if_false, inputs))};
      inputs.resize(1);
    }
    raise_opset(operation);
    return node(operation.op->name, operation.name, inputs, outputs, attributes);
  }

  /// In a file, a branch reads the values around it by their names.
  std::string export_branch(const Graph& branch, const Strings& inputs_of_if) {
    ValueNames names;
    for (size_t i = 0; i < branch.inputs.size(); ++i) names[branch.inputs[i]] = inputs_of_if[i + 1];
    Strings outputs(branch.outputs.size());
    for (std::string& name : outputs) name = values_.unique("branch_output");
    return export_body(branch, std::move(names), outputs);
  }

  void raise_opset(const Operation& operation) {
    for (const auto& [op, attribute, since] : kNovelties) {
      if (op == operation.op->name && (attribute.empty() || operation.attributes.has(attribute))) {
        exported_.opsets[""] = std::max(exported_.opsets[""], since);
      }
    }
  }

  std::string node(std::string_view op, const std::string& name, const Strings& inputs,
                   const Strings& outputs, const Strings& attributes = {}) {
    using namespace field::node;
    std::string message;
    for (const std::string& input : inputs) message += encode::bytes(kInput, input);
    for (const std::string& output : outputs) message += encode::bytes(kOutput, output);
    message += encode::bytes(kName, nodes_.unique(name.empty() ? std::string(op) : name));
    if (const size_t dot = op.rfind('.'); dot != std::string_view::npos) {
      exported_.opsets.emplace(op.substr(0, dot), 1);
      message += encode::bytes(kDomain, op.substr(0, dot));
      op.remove_prefix(dot + 1);
    }
    message += encode::bytes(kOperator, op);
    for (const std::string& attribute : attributes) message += encode::bytes(kAttribute, attribute);
    return encode::bytes(field::graph::kNode, message);
  }

  ExportOptions options_;
  ExportedGraph exported_{.opsets = {{"", kUsualOpset}}};
  Namer values_;
  Namer nodes_;
  Namer graphs_;
  ValueNames constants_;
  std::string casts_;
};

}  // namespace

ExportedGraph export_graph(const Graph& graph, const ExportOptions& options) {
  return Exporter(options).export_main(graph);
}

std::string encode_model(const ExportedGraph& graph) {
  using namespace field::model;
  std::string model =
      encode::number(kIrVersion, kWrittenIrVersion) + encode::bytes(kProducerName, "tapetum") +
      encode::bytes(kProducerVersion, version()) + encode::bytes(kGraph, graph.message);
  for (const auto& [domain, opset] : graph.opsets) {
    model += encode::bytes(kOpset, encode::bytes(field::opset::kDomain, domain) +
                                       encode::number(field::opset::kVersion, opset));
  }
  return model;
}

}  // namespace tapetum::onnx
