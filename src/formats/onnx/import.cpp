#include "formats/onnx/import.h"

#include <algorithm>

#include "base/text.h"
#include "formats/onnx/order.h"
#include "formats/onnx/scope.h"
#include "formats/onnx/upgrade.h"
#include "graph/branches.h"
#include "graph/builder.h"

namespace tapetum::onnx {
namespace {

using Values = std::vector<Value>;
using AttributeMap = std::map<std::string_view, const AttributeProto*>;

/// What the nodes of the main graph, or of one call of a function, share.
struct Frame {
  const Opsets& opsets;
  /// The call's attributes.
  AttributeMap arguments;
  /// Leads the names of the nodes.
  std::string prefix;
};

AttributeMap attributes_of(const NodeProto& node, const Frame& frame) {
  AttributeMap attributes;
  for (const AttributeProto& attribute : node.attributes) {
    if (attribute.reference.empty()) {
      attributes[attribute.name] = &attribute;
    } else if (const auto given = frame.arguments.find(attribute.reference);
               given != frame.arguments.end()) {
      attributes[attribute.name] = given->second;
    }
  }
  return attributes;
}

/// Whether an attribute of that name holds the type of a result.
bool names_type(std::string_view attribute) {
  return attribute == "to" || attribute == "dtype" || attribute == "output_dtype";
}

DType promoted(DType dtype) { return dtype == DType::kFloat16 ? DType::kFloat32 : dtype; }

DType declared_dtype(const ValueInfoProto& port, std::string_view kind) {
  if (const auto dtype = dtype_of(port.type)) return *dtype;
  fail<ModelError>("the {} {} {}", kind, quote(port.name),
                   port.type == 0 ? "is not declared a tensor, and only tensors are supported"
                                  : "holds " + type_name(port.type) + ", which is not supported");
}

Value converted(const Value& value, DType dtype) {
  return value.dtype() == dtype ? value : op::cast(value, dtype);
}

Tensor constant_of(const Attributes& attributes) {
  if (attributes.has("value_float")) return Tensor::scalar(attributes.get<float>("value_float"));
  if (attributes.has("value_int")) return Tensor::scalar(attributes.get<int64_t>("value_int"));
  if (attributes.has("value_ints")) return Tensor::vector(attributes.get<Ints>("value_ints"));
  if (attributes.has("value_floats")) {
    return Tensor::vector(attributes.get<std::vector<float>>("value_floats"));
  }
  return attributes.get<Tensor>("value");
}

/// Promotion turns most of a float16 graph's casts into these.
bool changes_nothing(const Call& call) {
  if (call.inputs.empty() || !call.inputs[0] || call.output_count != 1) return false;
  const auto dtype = static_cast<int64_t>(call.inputs[0].dtype());
  return call.op == "Identity" ||
         (call.op == "Cast" && call.attributes.get<int64_t>("to", 0) == dtype);
}

bool may_be_equal(const Dims& left, const Dims& right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [](const Dim& a, const Dim& b) { return !provably_differ(a, b); });
}

class Importer {
 public:
  Importer(const Model& model, TensorReader& tensors, const Observer& observer)
      : model_(model), tensors_(tensors), observer_(observer) {}

  Graph import_model() {
    const GraphProto& proto = model_.graph;
    Graph graph;
    Scope inputs(tensors_);
    for (const ValueInfoProto& port : free_inputs(proto)) {
      const DType dtype = declared_dtype(port, "input");
      const Value input =
          Value::input(std::string(port.name), port.shape ? TensorInfo(dtype, *port.shape)
                                                          : TensorInfo::of_unknown_rank(dtype));
      graph.inputs.push_back(input);
      inputs.define(port.name, converted(input, promoted(dtype)));
    }
    const Values results = import_body(proto, inputs, {model_.opsets, {}, ""});
    for (size_t i = 0; i < results.size(); ++i) {
      const ValueInfoProto& port = proto.outputs[i];
      graph.outputs.push_back({std::string(port.name), as_declared(results[i], port)});
    }
    report_repairs();
    return graph;
  }

 private:
  Value as_declared(const Value& result, const ValueInfoProto& port) const {
    const DType dtype = port.type == 0 ? result.dtype() : declared_dtype(port, "output");
    if (promoted(dtype) != promoted(result.dtype())) {
      fail<ModelError>("the output {} is declared {}, but its node gives {}", quote(port.name),
                       name_of(dtype), name_of(result.dtype()));
    }
    if (port.shape && result.info().has_rank && !may_be_equal(*port.shape, result.shape())) {
      observer_.warn(fmt::format("the output {} is declared {}, but its node gives {}",
                                 quote(port.name), to_string(*port.shape),
                                 to_string(result.shape())));
    }
    return converted(result, dtype);
  }

  /// `scope` holds the graph's inputs already.
  Values import_body(const GraphProto& graph, Scope& scope, const Frame& frame) {
    for (const TensorProto& initialiser : graph.initialisers) scope.define(initialiser);
    note_mismatched_casts(graph);
    for (const NodeProto* node : sorted_nodes(graph)) {
      throw_if_cancelled(observer_.cancellation);
      const Values results = import_node(*node, scope, frame);
      if (results.size() < node->outputs.size()) {
        fail<ModelError>("{} has {} outputs, not {}", node->label(), results.size(),
                         node->outputs.size());
      }
      for (size_t i = 0; i < node->outputs.size(); ++i) scope.define(node->outputs[i], results[i]);
    }
    Values outputs;
    for (const ValueInfoProto& port : graph.outputs) {
      if (!outputs.emplace_back(scope.find(port.name).value_or(Value()))) {
        fail<ModelError>("nothing defines the output {}", quote(port.name));
      }
    }
    return outputs;
  }

  Values import_node(const NodeProto& node, Scope& scope, const Frame& frame) {
    if (node.outputs.empty()) fail<ModelError>("{} has no outputs", node.label());
    Call call{node.op,
              frame.prefix + std::string(node.name),
              {},
              {},
              static_cast<int>(node.outputs.size())};
    for (const std::string_view name : node.inputs) {
      const std::optional<Value> input = name.empty() ? Value() : scope.find(name);
      if (!input) fail<ModelError>("{} reads {}, which nothing defines", node.label(), quote(name));
      call.inputs.push_back(*input);
    }
    AttributeMap attributes = attributes_of(node, frame);
    if (const FunctionProto* function = model_.function_of(node)) {
      return inline_function(*function, call, std::move(attributes));
    }
    if (node.op == "If") return import_if(call, attributes, scope, frame);
    for (const auto& [name, attribute] : attributes) {
      call.attributes = call.attributes.with(std::string(name), convert(node, name, *attribute));
    }
    if (node.op == "Constant") {
      return {Value::constant(constant_of(call.attributes), std::string(node.outputs[0]))};
    }
    if (changes_nothing(call)) return {call.inputs[0]};
    return build_upgraded(std::move(call), standard_opset(frame));
  }

  int64_t standard_opset(const Frame& frame) const {
    for (const Opsets* opsets : {&frame.opsets, &model_.opsets}) {
      if (const auto found = opsets->find(""); found != opsets->end()) return found->second;
    }
    return kNewestOpset;
  }

  Attribute convert(const NodeProto& node, std::string_view name, const AttributeProto& attribute) {
    if (attribute.tensor) return tensors_.read(*attribute.tensor);
    if (!attribute.plain || (node.op == "Constant" && name == "value_string")) {
      fail<ModelError>("{}: the attribute {} is of a kind that is not supported", node.label(),
                       quote(name));
    }
    const auto* type = std::get_if<int64_t>(&*attribute.plain);
    if (type == nullptr || *type == 0 || !names_type(name)) return *attribute.plain;
    if (const auto dtype = dtype_of(*type)) return static_cast<int64_t>(promoted(*dtype));
    fail<ModelError>("{} gives {}, a type that is not supported", node.label(), type_name(*type));
  }

  Values inline_function(const FunctionProto& function, const Call& call, AttributeMap arguments) {
    const std::vector<ValueInfoProto>& parameters = function.body.inputs;
    if (call.inputs.size() > parameters.size()) {
      fail<ModelError>("the function {} takes {} inputs, not {}", quote(call.op), parameters.size(),
                       call.inputs.size());
    }
    Scope scope(tensors_);
    for (size_t i = 0; i < parameters.size(); ++i) {
      scope.define(parameters[i].name, i < call.inputs.size() ? call.inputs[i] : Value());
    }
    for (const AttributeProto& fallback : function.defaults) {
      arguments.emplace(fallback.name, &fallback);
    }
    return import_body(function.body, scope,
                       {function.opsets, std::move(arguments), call.name + "/"});
  }

  Values import_if(const Call& call, const AttributeMap& attributes, Scope& outer,
                   const Frame& frame) {
    const auto import_branch = [&](bool condition, Captures* captures) {
      const auto found = attributes.find(condition ? "then_branch" : "else_branch");
      if (found == attributes.end() || !found->second->graph) {
        fail<ModelError>("If {} lacks a branch", quote(call.name));
      }
      Scope scope(tensors_, &outer, captures);
      return import_body(*found->second->graph, scope, frame);
    };
    if (call.inputs.size() != 1 || !call.inputs[0]) {
      fail<ModelError>("If {} must have one input, its condition", quote(call.name));
    }
    const Value& condition = call.inputs[0];
    if (condition.tensor()) return import_branch(holds(condition.tensor()), nullptr);

    Captures captures;
    Branches branches;
    for (const bool taken : {true, false}) {
      for (const Value& result : import_branch(taken, &captures)) {
        (taken ? branches.if_true : branches.if_false).outputs.push_back({"", result});
      }
    }
    branches.if_true.inputs = branches.if_false.inputs = captures.inside;
    return make_if(condition, std::move(branches), captures.outside, call.name);
  }

  /// Converters to float16 relabel a Cast's result and forget its `to`, or the reverse. Promotion
  /// makes the two agree.
  void note_mismatched_casts(const GraphProto& graph) {
    std::unordered_map<std::string_view, std::optional<DType>> declared;
    for (const auto* ports : {&graph.value_infos, &graph.outputs}) {
      for (const ValueInfoProto& port : *ports) declared[port.name] = dtype_of(port.type);
    }
    for (const NodeProto& node : graph.nodes) {
      if (node.op != "Cast" || node.outputs.empty()) continue;
      const std::optional<DType> label = declared[node.outputs[0]];
      const std::optional<DType> target = cast_target(node);
      if (!label || !target || label == target || promoted(*label) != promoted(*target)) continue;
      repairs_.push_back(fmt::format("{} converts to {}, but its output {} is declared {}",
                                     node.label(), name_of(*target), quote(node.outputs[0]),
                                     name_of(*label)));
    }
  }

  static std::optional<DType> cast_target(const NodeProto& cast) {
    for (const AttributeProto& attribute : cast.attributes) {
      if (attribute.name != "to" || !attribute.plain) continue;
      if (const auto* type = std::get_if<int64_t>(&*attribute.plain)) return dtype_of(*type);
    }
    return std::nullopt;
  }

  void report_repairs() const {
    if (repairs_.empty()) return;
    const size_t others = repairs_.size() - 1;
    observer_.warn(fmt::format("{}{}; repaired by computing in float32", repairs_.front(),
                               others == 0 ? "" : fmt::format(" (and {} more like it)", others)));
  }

  const Model& model_;
  TensorReader& tensors_;
  const Observer& observer_;
  std::vector<std::string> repairs_;
};

}  // namespace

Graph import_graph(const Model& model, TensorReader& tensors, const Observer& observer) {
  return Importer(model, tensors, observer).import_model();
}

}  // namespace tapetum::onnx
