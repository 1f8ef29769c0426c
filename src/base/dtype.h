#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/half.h"

namespace tapetum {

/// Element types, numbered as ONNX numbers them.
enum class DType : uint8_t {
  kFloat32 = 1,
  kUInt8 = 2,
  kInt8 = 3,
  kUInt16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kUInt32 = 12,
  kUInt64 = 13,
  kBFloat16 = 16,
};

template <class T>
struct DTypeOf;

// clang-format off
template <> struct DTypeOf<float> { static constexpr DType kValue = DType::kFloat32; };
template <> struct DTypeOf<double> { static constexpr DType kValue = DType::kFloat64; };
template <> struct DTypeOf<Float16> { static constexpr DType kValue = DType::kFloat16; };
template <> struct DTypeOf<BFloat16> { static constexpr DType kValue = DType::kBFloat16; };
template <> struct DTypeOf<bool> { static constexpr DType kValue = DType::kBool; };
template <> struct DTypeOf<int8_t> { static constexpr DType kValue = DType::kInt8; };
template <> struct DTypeOf<int16_t> { static constexpr DType kValue = DType::kInt16; };
template <> struct DTypeOf<int32_t> { static constexpr DType kValue = DType::kInt32; };
template <> struct DTypeOf<int64_t> { static constexpr DType kValue = DType::kInt64; };
template <> struct DTypeOf<uint8_t> { static constexpr DType kValue = DType::kUInt8; };
template <> struct DTypeOf<uint16_t> { static constexpr DType kValue = DType::kUInt16; };
template <> struct DTypeOf<uint32_t> { static constexpr DType kValue = DType::kUInt32; };
template <> struct DTypeOf<uint64_t> { static constexpr DType kValue = DType::kUInt64; };
// clang-format on

template <class T>
inline constexpr DType kDTypeOf = DTypeOf<T>::kValue;

/// Calls `visitor` with a zero of the C++ type that `dtype` names.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  // clang-format off
  switch (dtype) {
    case DType::kFloat64: return visitor(double{0});
    case DType::kFloat16: return visitor(Float16{0.0F});
    case DType::kBFloat16: return visitor(BFloat16{0.0F});
    case DType::kBool: return visitor(false);
    case DType::kInt8: return visitor(int8_t{0});
    case DType::kInt16: return visitor(int16_t{0});
    case DType::kInt32: return visitor(int32_t{0});
    case DType::kInt64: return visitor(int64_t{0});
    case DType::kUInt8: return visitor(uint8_t{0});
    case DType::kUInt16: return visitor(uint16_t{0});
    case DType::kUInt32: return visitor(uint32_t{0});
    case DType::kUInt64: return visitor(uint64_t{0});
    case DType::kFloat32: break;
  }
  // clang-format on
  return visitor(0.0F);
}

size_t size_of(DType dtype);
bool is_floating(DType dtype);
/// NumPy's name for the type, such as "float32".
std::string_view name_of(DType dtype);

}  // namespace tapetum
