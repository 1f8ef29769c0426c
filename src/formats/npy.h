#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/function_ref.h"
#include "base/tensor.h"

/// NumPy's format for one array. It has no bfloat16, which ml_dtypes saves as two-byte "void".
namespace tapetum::npy {

inline constexpr std::string_view kMagic = "\x93NUMPY";

/// Decodes the `size` bytes that `read` gives in turn. Throws InputError.
Tensor decode(uint64_t size, FunctionRef<void(std::span<std::byte> next)> read);

/// What comes before the tensor's bytes.
std::string header_of(const Tensor& tensor);

}  // namespace tapetum::npy
