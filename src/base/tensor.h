#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "base/storage.h"

namespace tapetum {

class DeviceMemory;

using Shape = std::vector<int64_t>;

/// The product of the sizes. Throws InputError if one is negative or the product is absurd.
int64_t element_count(std::span<const int64_t> shape);
/// As in "[1, 3, 224]".
std::string to_string(std::span<const int64_t> shape);

/// A dense row-major array. Copies share the memory, which only its creator writes.
class Tensor {
 public:
  /// No tensor at all, as for an absent optional input.
  Tensor() = default;
  /// Uninitialised.
  Tensor(DType dtype, Shape shape);
  /// Views `data`, which `owner` keeps alive. Without an owner the caller must.
  Tensor(DType dtype, Shape shape, const void* data, std::shared_ptr<const Storage> owner);

  /// Elements that stay on a device until something reads them here.
  static Tensor on_device(DType dtype, Shape shape, std::shared_ptr<const DeviceMemory> memory);
  static Tensor zeros(DType dtype, Shape shape);

  template <class T>
  static Tensor from(Shape shape, const std::vector<T>& values) {
    Tensor tensor(kDTypeOf<T>, std::move(shape));
    tensor.expect_count(values.size());
    std::copy(values.begin(), values.end(), tensor.mutable_data<T>());
    return tensor;
  }

  template <class T>
  static Tensor scalar(T value) {
    return from<T>({}, {value});
  }

  template <class T>
  static Tensor vector(const std::vector<T>& values) {
    return from<T>({static_cast<int64_t>(values.size())}, values);
  }

  explicit operator bool() const { return present_; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  /// A negative axis counts from the last.
  int64_t dim(int axis) const { return shape_.at(axis < 0 ? axis + rank() : axis); }
  int64_t count() const { return count_; }
  size_t byte_size() const { return count_ * size_of(dtype_); }

  const std::byte* bytes() const { return on_device_ ? download() : data_; }
  std::byte* mutable_bytes() { return data_; }
  /// Null for a tensor on the host. After reshaped(), the shape is no longer the device's own.
  const DeviceMemory* device_memory() const;
  /// Whether both are the very same elements in the same shape. Reads neither.
  bool is_same(const Tensor& other) const;

  /// Throws Error unless T is the element type.
  template <class T>
  const T* data() const {
    expect_dtype(kDTypeOf<T>);
    return reinterpret_cast<const T*>(bytes());
  }

  template <class T>
  T* mutable_data() {
    expect_dtype(kDTypeOf<T>);
    return reinterpret_cast<T*>(data_);
  }

  template <class T>
  std::span<const T> values() const {
    return {data<T>(), static_cast<size_t>(count_)};
  }

  /// The elements, converted to T.
  template <class T>
  std::vector<T> to_vector() const {
    const Tensor converted = cast(kDTypeOf<T>);
    return std::vector<T>(converted.data<T>(), converted.data<T>() + count_);
  }

  /// The same memory under another shape.
  Tensor reshaped(Shape shape) const;
  /// The same memory, from `begin` to `end` along the first axis.
  Tensor rows(int64_t begin, int64_t end) const;
  /// Converts; floats saturate to integers and NaN becomes 0. Shares memory if the type is right.
  Tensor cast(DType dtype) const;
  Tensor clone() const;

  /// Lets the system take back the memory of a mapped weight until it is read again.
  void release_pages() const;

 private:
  const std::byte* download() const;
  void expect_dtype(DType dtype) const;
  void expect_count(int64_t count) const;

  bool present_ = false;
  /// Then `owner_` is a DeviceMemory, and `data_` is null.
  bool on_device_ = false;
  DType dtype_ = DType::kFloat32;
  Shape shape_;
  int64_t count_ = 0;
  std::byte* data_ = nullptr;
  std::shared_ptr<const Storage> owner_;
};

/// As in "float32[1, 3, 224]".
std::string describe(const Tensor& tensor);

}  // namespace tapetum
