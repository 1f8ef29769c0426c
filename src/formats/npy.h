#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "base/tensor.h"

/// NumPy's format for one array. It has no bfloat16, which ml_dtypes saves as two-byte "void".
namespace tapetum::npy {

inline constexpr std::string_view kMagic = "\x93NUMPY";

/// Decodes the `size` bytes that `read` gives in turn. Throws InputError.
Tensor decode(uint64_t size, FunctionRef<void(std::span<std::byte> next)> read);

/// A structured array, whose items are records.
struct Records {
  struct Field {
    std::string name;
    int64_t offset;
    DType dtype;
  };

  /// Those that hold numbers.
  std::vector<Field> fields;
  /// The bytes of each record.
  int64_t size = 0;
  int64_t count = 0;
  bool big_endian = false;
  /// Within the file's bytes, and perhaps too short.
  std::string_view data;
};

/// Nothing if the file holds plain numbers. Throws InputError.
std::optional<Records> find_records(std::string_view file);

/// What comes before the tensor's bytes.
std::string header_of(const Tensor& tensor);

}  // namespace tapetum::npy
