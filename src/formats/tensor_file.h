#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensor.h"

namespace tapetum {

/// What a file's header says about one tensor.
struct StoredTensor {
  std::string name;
  /// As name_of() spells it, such as "float32", or the file's own word for a type that we lack.
  std::string type;
  Shape shape;
  uint64_t byte_size = 0;
};

using NamedTensors = std::map<std::string, Tensor, std::less<>>;
using Metadata = std::map<std::string, std::string, std::less<>>;

/// A file of named tensors, mapped into memory. Every failure is a ModelError that names the file.
class TensorFile {
 public:
  virtual ~TensorFile() = default;

  /// "safetensors" or "pytorch".
  virtual std::string_view format() const = 0;
  virtual const std::filesystem::path& path() const = 0;
  virtual const Metadata& metadata() const = 0;
  /// Sorted by name.
  virtual std::vector<StoredTensor> contents() const = 0;
  virtual bool contains(std::string_view name) const = 0;

  /// A view of the mapping, which it keeps alive; a copy only if the data is misaligned or strided.
  virtual Tensor tensor(std::string_view name) const = 0;
};

}  // namespace tapetum
