#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/limits.h"
#include "base/mapped_file.h"
#include "graph/attributes.h"
#include "graph/dim.h"

/// A file's messages, decoded but not yet understood. Every view points into its mapping.
namespace tapetum::onnx {

using Names = std::vector<std::string_view>;
/// By domain; the standard one is "".
using Opsets = std::map<std::string, int64_t>;

struct ExternalData {
  /// Inside the model's folder.
  std::string location;
  uint64_t offset = 0;
  std::optional<uint64_t> length;
};

struct TensorProto {
  std::string_view name;
  int64_t type = 0;
  Shape shape;
  std::optional<std::string_view> raw;
  std::optional<ExternalData> external;
  /// All of it, for the numbers of a tensor that is neither raw nor external.
  std::string_view message;
};

struct ValueInfoProto {
  std::string_view name;
  /// Of the elements; 0 unless the value is declared a tensor.
  int64_t type = 0;
  std::optional<Dims> shape;
};

struct GraphProto;

/// At most one of the last four is set; none for a kind of attribute that we do not read.
struct AttributeProto {
  std::string_view name;
  /// In a function, the caller's attribute that this one stands for.
  std::string_view reference;
  std::optional<Attribute> plain;
  std::shared_ptr<const TensorProto> tensor;
  std::shared_ptr<const GraphProto> graph;
};

struct NodeProto {
  std::string_view name;
  /// Led by `domain` and a dot, unless that is empty.
  std::string op;
  std::string_view domain;
  std::string_view overload;
  Names inputs;
  Names outputs;
  std::vector<AttributeProto> attributes;

  /// As in "Conv 'neck.conv1'".
  std::string label() const;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initialisers;
  std::vector<ValueInfoProto> inputs;
  std::vector<ValueInfoProto> outputs;
  std::vector<ValueInfoProto> value_infos;
};

struct FunctionProto {
  GraphProto body;
  std::vector<AttributeProto> defaults;
  Opsets opsets;
  /// Of its message.
  size_t byte_size = 0;
};

struct Model {
  /// Throws ModelError unless the file is well-formed.
  explicit Model(std::shared_ptr<const MappedFile> mapping);

  /// The model's own function that `node` calls, or null.
  const FunctionProto* function_of(const NodeProto& node) const;

  std::shared_ptr<const MappedFile> file;
  int64_t ir_version = 0;
  std::string producer;
  Opsets opsets;
  GraphProto graph;
  /// By operator and overload.
  std::map<std::pair<std::string, std::string_view>, FunctionProto> functions;
};

/// The inputs that do not merely name an initialiser.
std::vector<ValueInfoProto> free_inputs(const GraphProto& graph);

/// Nothing for a type that we lack.
std::optional<DType> dtype_of(int64_t type);
/// As in "float32" or "int4", for any of ONNX's types.
std::string type_name(int64_t type);
/// How many bits an element takes; 0 for strings and unknown types.
int type_bits(int64_t type);

}  // namespace tapetum::onnx
