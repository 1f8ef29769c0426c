#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

#include "tapetum/export.h"

namespace tapetum::v1 {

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
constexpr DType dtype_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "a tensor holds numbers");
  constexpr bool kSigned = std::is_signed_v<T>;
  if (std::is_same_v<T, bool>) return DType::kBool;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::kFloat32 : DType::kFloat64;
  if (sizeof(T) == 1) return kSigned ? DType::kInt8 : DType::kUInt8;
  if (sizeof(T) == 2) return kSigned ? DType::kInt16 : DType::kUInt16;
  if (sizeof(T) == 4) return kSigned ? DType::kInt32 : DType::kUInt32;
  return kSigned ? DType::kInt64 : DType::kUInt64;
}

using Shape = std::vector<int64_t>;

/// A dense row-major array that never changes. Copies share its memory, which outlives any model.
class TAPETUM_API Tensor {
 public:
  /// No tensor at all.
  Tensor() = default;
  /// Copies `byte_count` bytes. Throws InputError unless they fill the shape exactly.
  Tensor(DType dtype, Shape shape, const void* bytes, size_t byte_count);
  template <class T>
  Tensor(Shape shape, const std::vector<T>& values)
      : Tensor(dtype_of<T>(), std::move(shape), values.data(), values.size() * sizeof(T)) {}

  explicit operator bool() const { return data_.use_count() > 0; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  /// The number of elements.
  size_t size() const;

  const void* bytes() const { return data_.get(); }
  /// Throws InputError unless T is the element type.
  template <class T>
  const T* data() const {
    expect(dtype_of<T>());
    return static_cast<const T*>(bytes());
  }

 private:
  friend Access;
  void expect(DType dtype) const;

  DType dtype_ = DType::kFloat32;
  Shape shape_;
  std::shared_ptr<const void> data_;
};

}  // namespace tapetum::v1
