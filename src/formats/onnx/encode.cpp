#include "formats/onnx/encode.h"

#include <protozero/pbf_writer.hpp>

#include "formats/onnx/fields.h"

namespace tapetum::onnx::encode {
namespace {

using field::AttributeType;

std::string real(uint32_t field, float value) {
  std::string encoded;
  protozero::pbf_writer(encoded).add_float(field, value);
  return encoded;
}

std::string external_entry(std::string_view key, std::string_view value) {
  return bytes(field::tensor::kExternal,
               bytes(field::entry::kKey, key) + bytes(field::entry::kValue, value));
}

std::string typed(AttributeType type) {
  return number(field::attribute::kType, static_cast<int64_t>(type));
}

struct AttributeFields {
  std::string operator()(int64_t value) const {
    return number(field::attribute::kInt, value) + typed(AttributeType::kInt);
  }
  std::string operator()(float value) const {
    return real(field::attribute::kFloat, value) + typed(AttributeType::kFloat);
  }
  std::string operator()(const std::string& value) const {
    return bytes(field::attribute::kString, value) + typed(AttributeType::kString);
  }
  std::string operator()(const Tensor& value) const {
    return bytes(field::attribute::kTensor, tensor("", value)) + typed(AttributeType::kTensor);
  }
  std::string operator()(const Ints& values) const {
    std::string encoded;
    for (const int64_t value : values) encoded += number(field::attribute::kInts, value);
    return encoded + typed(AttributeType::kInts);
  }
  std::string operator()(const std::vector<float>& values) const {
    std::string encoded;
    for (const float value : values) encoded += real(field::attribute::kFloats, value);
    return encoded + typed(AttributeType::kFloats);
  }
};

std::string dim(const Dim& size) {
  if (size.is_number()) return number(field::dim::kNumber, size.number());
  return size.is_named() ? bytes(field::dim::kSymbol, size.text()) : "";
}

}  // namespace

std::string number(uint32_t field, int64_t value) {
  std::string encoded;
  protozero::pbf_writer(encoded).add_int64(field, value);
  return encoded;
}

std::string bytes(uint32_t field, std::string_view value) {
  std::string encoded;
  protozero::pbf_writer(encoded).add_bytes(field, value.empty() ? "" : value.data(), value.size());
  return encoded;
}

std::string tensor(std::string_view name, const Tensor& tensor,
                   const std::optional<ExternalData>& external) {
  using namespace field::tensor;
  std::string encoded;
  for (const int64_t size : tensor.shape()) encoded += number(kDims, size);
  encoded += number(kType, static_cast<int64_t>(tensor.dtype())) + bytes(kName, name);
  if (!external) {
    return encoded +
           bytes(kRaw, {reinterpret_cast<const char*>(tensor.bytes()), tensor.byte_size()});
  }
  return encoded + external_entry("location", external->location) +
         external_entry("offset", std::to_string(external->offset)) +
         external_entry("length", std::to_string(tensor.byte_size())) +
         number(kLocation, field::kExternalLocation);
}

std::string attribute(std::string_view name, const Attribute& value) {
  return bytes(field::attribute::kName, name) + std::visit(AttributeFields(), value);
}

std::string graph_attribute(std::string_view name, std::string_view graph) {
  return bytes(field::attribute::kName, name) + bytes(field::attribute::kGraph, graph) +
         typed(AttributeType::kGraph);
}

std::string value_info(std::string_view name, const TensorInfo& info) {
  std::string type = number(field::tensor_type::kElement, static_cast<int64_t>(info.dtype));
  if (info.has_rank) {
    std::string shape;
    for (const Dim& size : info.shape) shape += bytes(field::shape::kDim, dim(size));
    type += bytes(field::tensor_type::kShape, shape);
  }
  return bytes(field::value_info::kName, name) +
         bytes(field::value_info::kType, bytes(field::type::kTensor, type));
}

}  // namespace tapetum::onnx::encode
