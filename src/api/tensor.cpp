#include "api/access.h"

namespace tapetum::v1 {

Tensor::Tensor(DType dtype, Shape shape, const void* bytes, size_t byte_count) try {
  const auto type = static_cast<tapetum::DType>(dtype);
  const size_t expected = element_count(shape) * size_of(type);
  if (byte_count != expected || (bytes == nullptr && expected > 0)) {
    fail<InputError>("a tensor of {}{} takes {} bytes, not {}", name_of(type), to_string(shape),
                     expected, bytes == nullptr ? 0 : byte_count);
  }
  tapetum::Tensor copy(type, std::move(shape));
  std::copy_n(static_cast<const std::byte*>(bytes), byte_count, copy.mutable_bytes());
  *this = Access::publish(copy);
} catch (...) {
  rethrow_publicly();
}

size_t Tensor::size() const { return *this ? element_count(shape_) : 0; }

void Tensor::expect(DType dtype) const {
  if (dtype == dtype_) return;
  fail<InputError>("the tensor holds {}, not {}", name_of(static_cast<tapetum::DType>(dtype_)),
                   name_of(static_cast<tapetum::DType>(dtype)));
}

Tensor Access::tensor(tapetum::DType dtype, Shape shape, const void* data,
                      const std::shared_ptr<const void>& owner) {
  Tensor tensor;
  tensor.dtype_ = static_cast<DType>(dtype);
  tensor.shape_ = std::move(shape);
  tensor.data_ = {owner, data};
  return tensor;
}

Tensor Access::publish(const tapetum::Tensor& own) {
  if (!own) return {};
  return tensor(own.dtype(), own.shape(), own.bytes(), std::make_shared<tapetum::Tensor>(own));
}

tapetum::Tensor Access::open(const Tensor& tensor) {
  if (!tensor) return {};
  return {static_cast<tapetum::DType>(tensor.dtype()), tensor.shape(), tensor.bytes(), nullptr};
}

}  // namespace tapetum::v1
