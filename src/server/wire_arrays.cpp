#include "server/wire_arrays.h"

#include <bit>
#include <cstring>

#include "media/base64.h"
#include "models/common/decimal.h"
#include "models/common/request_fields.h"

namespace tapetum::server {
namespace {

static_assert(std::endian::native == std::endian::little);

using Strings = std::vector<std::string>;

void collect_leaves(const Json& data, std::vector<const Json*>& leaves) {
  if (!data.is_array()) return leaves.push_back(&data);
  for (const Json& item : data) collect_leaves(item, leaves);
}

Strings strings_from_json(const std::vector<const Json*>& leaves, const ArraySpec& spec) {
  Strings strings;
  for (const Json* leaf : leaves) {
    if (!leaf->is_string()) fail<InputError>("data must be strings");
    strings.push_back(spec.kind == ArraySpec::Kind::kFiles ? file_bytes(*leaf, "data")
                                                           : leaf->get<std::string>());
  }
  return strings;
}

Tensor numbers_from_json(const std::vector<const Json*>& leaves, const Shape& shape,
                         const ArraySpec& spec) {
  std::vector<double> numbers;
  numbers.reserve(leaves.size());
  for (const Json* leaf : leaves) {
    const bool is_flag = leaf->is_boolean() && spec.dtype == DType::kBool;
    if (!is_flag && !leaf->is_number()) fail<InputError>("data must be numbers");
    numbers.push_back(is_flag ? static_cast<double>(leaf->get<bool>()) : leaf->get<double>());
  }
  Tensor tensor = Tensor::from(shape, numbers).cast(spec.dtype);
  if (!is_floating(spec.dtype) && tensor.to_vector<double>() != numbers) {
    fail<InputError>("data has a number that {} cannot hold", datatype_of(spec));
  }
  return tensor;
}

Strings strings_from_bytes(std::string_view bytes, int64_t count) {
  Strings strings;
  uint32_t length = 0;
  while (std::ssize(strings) < count && bytes.size() >= sizeof length) {
    std::memcpy(&length, bytes.data(), sizeof length);
    if (length > bytes.size() - sizeof length) break;
    strings.emplace_back(bytes.substr(sizeof length, length));
    bytes.remove_prefix(sizeof length + length);
  }
  if (std::ssize(strings) != count || !bytes.empty()) {
    fail<InputError>("its bytes must be {} strings, each after its four-byte length", count);
  }
  return strings;
}

}  // namespace

std::string_view datatype_of(const ArraySpec& spec) {
  if (spec.kind != ArraySpec::Kind::kNumbers) return "BYTES";
  // clang-format off
  switch (spec.dtype) {
    case DType::kBool: return "BOOL";
    case DType::kUInt8: return "UINT8";
    case DType::kUInt16: return "UINT16";
    case DType::kUInt32: return "UINT32";
    case DType::kUInt64: return "UINT64";
    case DType::kInt8: return "INT8";
    case DType::kInt16: return "INT16";
    case DType::kInt32: return "INT32";
    case DType::kInt64: return "INT64";
    case DType::kFloat16: return "FP16";
    case DType::kBFloat16: return "BF16";
    case DType::kFloat64: return "FP64";
    case DType::kFloat32: break;
  }
  // clang-format on
  return "FP32";
}

Shape shape_of(const Array& array) {
  const auto* tensor = std::get_if<Tensor>(&array);
  return tensor != nullptr ? tensor->shape() : Shape{std::ssize(std::get<Strings>(array))};
}

Array array_from_json(const Json& data, const Shape& shape, const ArraySpec& spec) {
  std::vector<const Json*> leaves;
  collect_leaves(data, leaves);
  if (std::ssize(leaves) != element_count(shape)) {
    fail<InputError>("data has {} values, but shape {} needs {}", leaves.size(), to_string(shape),
                     element_count(shape));
  }
  if (spec.kind == ArraySpec::Kind::kNumbers) return numbers_from_json(leaves, shape, spec);
  return strings_from_json(leaves, spec);
}

Json array_to_json(const Array& array, const ArraySpec& spec) {
  if (const auto* strings = std::get_if<Strings>(&array)) {
    Json data = Json::array();
    for (const std::string& text : *strings) {
      data.push_back(spec.kind == ArraySpec::Kind::kFiles ? encode_base64(text) : text);
    }
    return data;
  }
  const auto& tensor = std::get<Tensor>(array);
  if (tensor.dtype() == DType::kBool) return tensor.to_vector<bool>();
  if (tensor.dtype() == DType::kFloat64) return tensor.to_vector<double>();
  if (is_floating(tensor.dtype())) return shortest_decimals(tensor.to_vector<float>());
  return tensor.to_vector<int64_t>();
}

Array array_from_bytes(std::string_view bytes, const Shape& shape, const ArraySpec& spec) {
  const int64_t count = element_count(shape);
  if (spec.kind != ArraySpec::Kind::kNumbers) return strings_from_bytes(bytes, count);
  if (bytes.size() != count * size_of(spec.dtype)) {
    fail<InputError>("binary_data_size is {}, but {} of shape {} takes {} bytes", bytes.size(),
                     datatype_of(spec), to_string(shape), count * size_of(spec.dtype));
  }
  // A bool may hold only 0 or 1, so flags arrive as bytes and are converted.
  Tensor tensor(spec.dtype == DType::kBool ? DType::kUInt8 : spec.dtype, shape);
  bytes.copy(reinterpret_cast<char*>(tensor.mutable_bytes()), bytes.size());
  return tensor.cast(spec.dtype);
}

void append_bytes(const Array& array, std::string& bytes) {
  if (const auto* tensor = std::get_if<Tensor>(&array)) {
    bytes.append(reinterpret_cast<const char*>(tensor->bytes()), tensor->byte_size());
    return;
  }
  for (const std::string& text : std::get<Strings>(array)) {
    const auto length = static_cast<uint32_t>(text.size());
    bytes.append(reinterpret_cast<const char*>(&length), sizeof length).append(text);
  }
}

}  // namespace tapetum::server
