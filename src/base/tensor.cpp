#include "base/tensor.h"

#include <cmath>
#include <limits>
#include <type_traits>

#include "base/device_memory.h"
#include "base/error.h"
#include "base/limits.h"

namespace tapetum {
namespace {

template <class T>
constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <class To, class From>
To convert(From value) {
  if constexpr (kIsHalf<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (kIsHalf<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    return static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

int64_t element_count(std::span<const int64_t> shape) {
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    if (size < 0) fail<InputError>("the shape {} has a negative size", to_string(shape));
    empty |= size == 0;
    if (size != 0 && (__builtin_mul_overflow(count, size, &count) || count > kMostTensorElements)) {
      fail<InputError>("the shape {} is too large", to_string(shape));
    }
  }
  return empty ? 0 : count;
}

std::string to_string(std::span<const int64_t> shape) {
  std::string text;
  for (const int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

Tensor::Tensor(DType dtype, Shape shape) : Tensor(dtype, std::move(shape), nullptr, nullptr) {
  auto buffer = std::make_shared<Buffer>(byte_size());
  data_ = buffer->data();
  owner_ = std::move(buffer);
}

Tensor::Tensor(DType dtype, Shape shape, const void* data, std::shared_ptr<const Storage> owner)
    : present_(true),
      dtype_(dtype),
      shape_(std::move(shape)),
      count_(element_count(shape_)),
      data_(static_cast<std::byte*>(const_cast<void*>(data))),
      owner_(std::move(owner)) {}

Tensor Tensor::on_device(DType dtype, Shape shape, std::shared_ptr<const DeviceMemory> memory) {
  Tensor tensor(dtype, std::move(shape), nullptr, std::move(memory));
  tensor.on_device_ = true;
  return tensor;
}

const DeviceMemory* Tensor::device_memory() const {
  return on_device_ ? dynamic_cast<const DeviceMemory*>(owner_.get()) : nullptr;
}

const std::byte* Tensor::download() const { return device_memory()->on_host(byte_size()); }

bool Tensor::is_same(const Tensor& other) const {
  return data_ == other.data_ && device_memory() == other.device_memory() && shape_ == other.shape_;
}

Tensor Tensor::zeros(DType dtype, Shape shape) {
  Tensor tensor(dtype, std::move(shape));
  std::fill_n(tensor.data_, tensor.byte_size(), std::byte{0});
  return tensor;
}

Tensor Tensor::reshaped(Shape shape) const {
  Tensor view(dtype_, std::move(shape), data_, owner_);
  view.expect_count(count_);
  view.on_device_ = on_device_;
  return view;
}

Tensor Tensor::rows(int64_t begin, int64_t end) const {
  if (rank() == 0 || begin < 0 || begin > end || end > shape_[0]) {
    fail<Error>("{} has no rows {} to {}", describe(*this), begin, end);
  }
  Shape shape = shape_;
  shape[0] = end - begin;
  const size_t row_bytes = shape_[0] == 0 ? 0 : byte_size() / shape_[0];
  return {dtype_, std::move(shape), bytes() + begin * row_bytes, owner_};
}

Tensor Tensor::cast(DType dtype) const {
  if (!present_ || dtype == dtype_) return *this;
  Tensor result(dtype, shape_);
  visit_dtype(dtype_, [&]<class From>(From) {
    visit_dtype(dtype, [&]<class To>(To) {
      std::transform(data<From>(), data<From>() + count_, result.mutable_data<To>(),
                     [](From value) { return convert<To>(value); });
    });
  });
  return result;
}

Tensor Tensor::clone() const {
  if (!present_) return {};
  Tensor copy(dtype_, shape_);
  std::copy_n(bytes(), byte_size(), copy.data_);
  return copy;
}

void Tensor::release_pages() const {
  if (owner_ && !on_device_) owner_->release_pages({data_, byte_size()});
}

void Tensor::expect_dtype(DType dtype) const {
  if (dtype != dtype_) fail<Error>("expected {} elements, got {}", name_of(dtype), describe(*this));
}

void Tensor::expect_count(int64_t count) const {
  if (count != count_) fail<Error>("{} cannot hold {} elements", describe(*this), count);
}

std::string describe(const Tensor& tensor) {
  return tensor ? std::string(name_of(tensor.dtype())) + to_string(tensor.shape()) : "nothing";
}

}  // namespace tapetum
