#include "formats/onnx/model.h"

#include <unordered_set>

#include "base/files.h"
#include "base/limits.h"
#include "base/number_text.h"
#include "base/text.h"
#include "formats/impostors.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/message.h"

namespace tapetum::onnx {
namespace {

GraphProto parse_graph(std::string_view bytes, int depth);

std::string_view plain_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

std::string qualified(std::string_view domain, std::string_view name) {
  return domain.empty() ? std::string(name) : fmt::format("{}.{}", domain, name);
}

void parse_opset(std::string_view bytes, Opsets& opsets) {
  std::string domain;
  int64_t version = 0;
  for (Message in(bytes); in.next();) {
    if (in.field() == field::opset::kDomain) domain = plain_domain(in.bytes());
    if (in.field() == field::opset::kVersion) version = in.number();
  }
  opsets[domain] = version;
}

uint64_t parse_byte_count(std::string_view text, std::string_view tensor) {
  if (const auto count = parse_exactly<uint64_t>(text)) return *count;
  fail<ModelError>("the tensor {} gives {} as an offset or length", quote(tensor), quote(text));
}

std::string checked_location(std::string_view location, std::string_view tensor) {
  std::string_view name = location;
  while (name.starts_with("./")) name.remove_prefix(2);
  if (!stays_inside_folder(name)) {
    fail<ModelError>(
        "the tensor {} keeps its data in {}, outside the model's folder; save the model again "
        "with its data beside it",
        quote(tensor), quote(location));
  }
  return std::string(name);
}

ExternalData parse_external(const Names& entries, std::string_view tensor) {
  ExternalData data;
  for (const std::string_view entry : entries) {
    std::string_view key;
    std::string_view value;
    for (Message in(entry); in.next();) {
      if (in.field() == field::entry::kKey) key = in.bytes();
      if (in.field() == field::entry::kValue) value = in.bytes();
    }
    if (key == "location") data.location = checked_location(value, tensor);
    if (key == "offset") data.offset = parse_byte_count(value, tensor);
    if (key == "length") data.length = parse_byte_count(value, tensor);
  }
  if (data.location.empty()) {
    fail<ModelError>("the tensor {} does not say which file holds its data", quote(tensor));
  }
  return data;
}

TensorProto parse_tensor(std::string_view bytes) {
  using namespace field::tensor;
  TensorProto tensor{.message = bytes};
  Names entries;
  bool is_external = false;
  for (Message in(bytes); in.next();) {
    if (in.field() == kName) tensor.name = in.bytes();
    if (in.field() == kType) tensor.type = in.number();
    if (in.field() == kDims) in.append_to(tensor.shape);
    if (in.field() == kRaw) tensor.raw = in.bytes();
    if (in.field() == kExternal) entries.push_back(in.bytes());
    if (in.field() == kLocation) is_external = in.number() == field::kExternalLocation;
  }
  if (is_external) tensor.external = parse_external(entries, tensor.name);
  try {
    element_count(tensor.shape);
  } catch (const Error& error) {
    fail<ModelError>("the tensor {}: {}", quote(tensor.name), error.what());
  }
  return tensor;
}

Dim parse_dim(std::string_view bytes) {
  for (Message in(bytes); in.next();) {
    if (in.field() == field::dim::kNumber) {
      if (const int64_t size = in.number(); size >= 0) return size;
    } else if (in.field() == field::dim::kSymbol) {
      // Converters write these for any size that they do not know; they are not all one size.
      const std::string_view name = in.bytes();
      const bool is_blank = name.empty() || name[0] == '?' || name == "*" || name == "-1";
      if (!is_blank && name != "None") return Dim::symbol(printable(name));
    }
  }
  return Dim::unknown();
}

void parse_tensor_type(std::string_view bytes, ValueInfoProto& value) {
  for (Message in(bytes); in.next();) {
    if (in.field() == field::tensor_type::kElement) value.type = in.number();
    if (in.field() != field::tensor_type::kShape) continue;
    Dims& shape = value.shape.emplace();
    for (Message dims(in.bytes()); dims.next();) {
      if (dims.field() == field::shape::kDim) shape.push_back(parse_dim(dims.bytes()));
    }
  }
}

ValueInfoProto parse_value_info(std::string_view bytes) {
  ValueInfoProto value;
  for (Message in(bytes); in.next();) {
    if (in.field() == field::value_info::kName) value.name = in.bytes();
    if (in.field() != field::value_info::kType) continue;
    for (Message type(in.bytes()); type.next();) {
      if (type.field() == field::type::kTensor) parse_tensor_type(type.bytes(), value);
    }
  }
  return value;
}

/// What an attribute holds if its writer left out a zero or an empty list.
std::optional<Attribute> default_of(int64_t type) {
  using enum field::AttributeType;
  const auto is = [&](field::AttributeType kind) { return type == static_cast<int64_t>(kind); };
  if (is(kFloat)) return 0.0F;
  if (is(kInt)) return int64_t{0};
  if (is(kString)) return std::string();
  if (is(kFloats)) return std::vector<float>();
  if (is(kInts)) return Ints();
  return std::nullopt;
}

AttributeProto parse_attribute(std::string_view bytes, int depth) {
  using namespace field::attribute;
  AttributeProto attribute;
  int64_t type = 0;
  Ints ints;
  std::vector<float> floats;
  for (Message in(bytes); in.next();) {
    if (in.field() == kName) attribute.name = in.bytes();
    if (in.field() == kReference) attribute.reference = in.bytes();
    if (in.field() == kType) type = in.number();
    if (in.field() == kFloat) attribute.plain = in.number<float>();
    if (in.field() == kInt) attribute.plain = in.number();
    if (in.field() == kString) attribute.plain = std::string(in.bytes());
    if (in.field() == kInts) in.append_to(ints);
    if (in.field() == kFloats) in.append_to(floats);
    if (in.field() == kTensor) {
      attribute.tensor = std::make_shared<TensorProto>(parse_tensor(in.bytes()));
    }
    if (in.field() == kGraph) {
      attribute.graph = std::make_shared<GraphProto>(parse_graph(in.bytes(), depth + 1));
    }
  }
  if (!ints.empty()) attribute.plain = std::move(ints);
  if (!floats.empty()) attribute.plain = std::move(floats);
  // Some writers spell out the zeros of the fields that they do not use.
  std::optional<Attribute> zero = default_of(type);
  if (type != 0 && (!zero || !attribute.plain || attribute.plain->index() != zero->index())) {
    attribute.plain = std::move(zero);
  }
  return attribute;
}

NodeProto parse_node(std::string_view bytes, int depth) {
  using namespace field::node;
  NodeProto node;
  std::string_view op;
  for (Message in(bytes); in.next();) {
    if (in.field() == kInput) node.inputs.push_back(in.bytes());
    if (in.field() == kOutput) node.outputs.push_back(in.bytes());
    if (in.field() == kName) node.name = in.bytes();
    if (in.field() == kOperator) op = in.bytes();
    if (in.field() == kDomain) node.domain = plain_domain(in.bytes());
    if (in.field() == kOverload) node.overload = in.bytes();
    if (in.field() == kAttribute) node.attributes.push_back(parse_attribute(in.bytes(), depth));
  }
  if (op.empty()) fail<ModelError>("the node {} names no operator", quote(node.name));
  if (node.attributes.size() > kMostOnnxAttributes) {
    fail<ModelError>("the node {} has over {} attributes", quote(node.name), kMostOnnxAttributes);
  }
  node.op = qualified(node.domain, op);
  while (!node.outputs.empty() && node.outputs.back().empty()) node.outputs.pop_back();
  return node;
}

GraphProto parse_graph(std::string_view bytes, int depth) {
  using namespace field::graph;
  if (depth > kDeepestOnnxNesting) {
    fail<ModelError>("its graphs are nested more than {} deep", kDeepestOnnxNesting);
  }
  GraphProto graph;
  for (Message in(bytes); in.next();) {
    if (in.field() == kNode) graph.nodes.push_back(parse_node(in.bytes(), depth));
    if (in.field() == kInitialiser) graph.initialisers.push_back(parse_tensor(in.bytes()));
    if (in.field() == kInput) graph.inputs.push_back(parse_value_info(in.bytes()));
    if (in.field() == kOutput) graph.outputs.push_back(parse_value_info(in.bytes()));
    if (in.field() == kValueInfo) graph.value_infos.push_back(parse_value_info(in.bytes()));
    if (in.field() == kSparseInitialiser) {
      throw ModelError("it has sparse initialisers, which are not supported; store them dense");
    }
  }
  return graph;
}

void parse_function(std::string_view bytes, Model& model) {
  using namespace field::function;
  FunctionProto function{.byte_size = bytes.size()};
  std::string_view name;
  std::string_view domain;
  std::string_view overload;
  for (Message in(bytes); in.next();) {
    if (in.field() == kName) name = in.bytes();
    if (in.field() == kDomain) domain = plain_domain(in.bytes());
    if (in.field() == kOverload) overload = in.bytes();
    if (in.field() == kInput) function.body.inputs.push_back({.name = in.bytes()});
    if (in.field() == kOutput) function.body.outputs.push_back({.name = in.bytes()});
    if (in.field() == kNode) function.body.nodes.push_back(parse_node(in.bytes(), 0));
    if (in.field() == kDefault) function.defaults.push_back(parse_attribute(in.bytes(), 0));
    if (in.field() == kOpset) parse_opset(in.bytes(), function.opsets);
  }
  model.functions[{qualified(domain, name), overload}] = std::move(function);
}

void parse_model(std::string_view bytes, Model& model) {
  using namespace field::model;
  std::string_view name;
  std::string_view version;
  for (Message in(bytes); in.next();) {
    if (in.field() == kIrVersion) model.ir_version = in.number();
    if (in.field() == kProducerName) name = in.bytes();
    if (in.field() == kProducerVersion) version = in.bytes();
    if (in.field() == kGraph) model.graph = parse_graph(in.bytes(), 0);
    if (in.field() == kOpset) parse_opset(in.bytes(), model.opsets);
    if (in.field() == kFunction) parse_function(in.bytes(), model);
  }
  model.producer = trim(fmt::format("{} {}", name, version));
}

void refuse_impostor(std::string_view bytes) {
  if (bytes.starts_with("PK\x03\x04")) {
    throw ModelError(
        "it is a zip archive or a PyTorch checkpoint; unpack it, or export the model to ONNX");
  }
  if (const auto explanation = explain_impostor(bytes)) fail<ModelError>("{}", *explanation);
}

}  // namespace

std::vector<ValueInfoProto> free_inputs(const GraphProto& graph) {
  std::unordered_set<std::string_view> initialised;
  for (const TensorProto& tensor : graph.initialisers) initialised.insert(tensor.name);
  std::vector<ValueInfoProto> inputs = graph.inputs;
  std::erase_if(inputs, [&](const auto& input) { return initialised.contains(input.name); });
  return inputs;
}

std::string NodeProto::label() const {
  return printable(op) + (name.empty() ? "" : " " + quote(name));
}

Model::Model(std::shared_ptr<const MappedFile> mapping) : file(std::move(mapping)) {
  const std::string_view bytes(reinterpret_cast<const char*>(file->bytes().data()),
                               file->bytes().size());
  refuse_impostor(bytes);
  // Writers put the fields in order, so a model starts with the key of ir_version.
  const bool starts_well = bytes.starts_with('\x08');
  try {
    parse_model(bytes, *this);
  } catch (const protozero::exception&) {
    throw ModelError(starts_well ? "it is cut off or damaged; download or export it again"
                                 : "it is not an ONNX model");
  }
  if (graph.outputs.empty() || opsets.empty()) {
    fail<ModelError>("it has no {}, so it is cut off or not an ONNX model",
                     graph.outputs.empty() ? "graph with outputs" : "opset");
  }
  file->release_pages(file->bytes());
}

const FunctionProto* Model::function_of(const NodeProto& node) const {
  const auto found = functions.find({node.op, node.overload});
  return found == functions.end() ? nullptr : &found->second;
}

}  // namespace tapetum::onnx
