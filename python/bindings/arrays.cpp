#include "bindings/arrays.h"

#include "base/error.h"

namespace tapetum::python {
namespace {

nb::dlpack::dtype dlpack_type(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const Code code = dtype == DType::kBool               ? Code::Bool
                    : is_floating(dtype)                ? Code::Float
                    : name_of(dtype).starts_with("int") ? Code::Int
                                                        : Code::UInt;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(size_of(dtype) * 8), 1};
}

}  // namespace

nb::object to_array(DType dtype, const Shape& shape, const void* data,
                    std::shared_ptr<const void> owner) {
  using Owner = std::shared_ptr<const void>;
  const nb::capsule capsule(new Owner(std::move(owner)),
                            [](void* held) noexcept { delete static_cast<Owner*>(held); });
  const std::vector<size_t> sizes(shape.begin(), shape.end());
  return nb::ndarray<nb::numpy>(const_cast<void*>(data), sizes.size(), sizes.data(), capsule,
                                nullptr, dlpack_type(dtype))
      .cast();
}

nb::object to_array(const Tensor& tensor) {
  const auto kept = std::make_shared<const Tensor>(
      tensor.dtype() == DType::kBFloat16 ? tensor.cast(DType::kFloat32) : tensor);
  return to_array(kept->dtype(), kept->shape(), kept->bytes(), kept);
}

Tensor to_tensor(const AnyArray& array) {
  using enum DType;
  for (const DType dtype : {kFloat32, kInt64, kInt32, kBool, kUInt8, kInt8, kFloat16, kFloat64,
                            kInt16, kUInt16, kUInt32, kUInt64}) {
    if (dlpack_type(dtype) != array.dtype()) continue;
    return {dtype, Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()), array.data(),
            nullptr};
  }
  throw InputError("an array must hold integers, floats of up to 64 bits, or booleans");
}

}  // namespace tapetum::python
