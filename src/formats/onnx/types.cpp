#include <array>

#include "formats/onnx/model.h"

namespace tapetum::onnx {
namespace {

struct ElementType {
  std::string_view name;
  int bits;
  bool is_ours = false;
};

/// In the order of TensorProto.DataType.
constexpr auto kTypes = std::to_array<ElementType>({
    {"undefined", 0},       {"float32", 32, true}, {"uint8", 8, true},    {"int8", 8, true},
    {"uint16", 16, true},   {"int16", 16, true},   {"int32", 32, true},   {"int64", 64, true},
    {"string", 0},          {"bool", 8, true},     {"float16", 16, true}, {"float64", 64, true},
    {"uint32", 32, true},   {"uint64", 64, true},  {"complex64", 64},     {"complex128", 128},
    {"bfloat16", 16, true}, {"float8e4m3fn", 8},   {"float8e4m3fnuz", 8}, {"float8e5m2", 8},
    {"float8e5m2fnuz", 8},  {"uint4", 4},          {"int4", 4},           {"float4e2m1", 4},
    {"float8e8m0", 8},      {"uint2", 2},          {"int2", 2},           {"float6e2m3", 6},
    {"float6e3m2", 6},
});

bool is_listed(int64_t type) { return type >= 0 && type < std::ssize(kTypes); }

}  // namespace

std::optional<DType> dtype_of(int64_t type) {
  if (!is_listed(type) || !kTypes.at(type).is_ours) return std::nullopt;
  return static_cast<DType>(type);
}

std::string type_name(int64_t type) {
  return is_listed(type) ? std::string(kTypes.at(type).name) : fmt::format("type {}", type);
}

int type_bits(int64_t type) { return is_listed(type) ? kTypes.at(type).bits : 0; }

}  // namespace tapetum::onnx
