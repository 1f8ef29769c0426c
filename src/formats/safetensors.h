#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/mapped_file.h"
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

/// One .safetensors file, mapped into memory. Every failure is a ModelError that names the file.
class SafetensorsFile {
 public:
  /// Reads and checks the header only.
  explicit SafetensorsFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  const Metadata& metadata() const { return metadata_; }
  /// Sorted by name.
  std::vector<StoredTensor> contents() const;
  bool contains(std::string_view name) const { return entries_.contains(name); }

  /// A view of the mapping, which it keeps alive; a copy only if the data is misaligned.
  Tensor tensor(std::string_view name) const;

 private:
  struct Entry {
    /// As the file spells it, such as "F32".
    std::string type;
    Shape shape;
    uint64_t begin = 0;
    uint64_t end = 0;
  };

  void read_header();
  void check_layout() const;

  std::filesystem::path path_;
  std::shared_ptr<const MappedFile> mapping_;
  std::span<const std::byte> data_;
  std::map<std::string, Entry, std::less<>> entries_;
  Metadata metadata_;
};

/// Writes atomically, with every tensor aligned to its element size.
void write_safetensors(const std::filesystem::path& path, const NamedTensors& tensors,
                       const Metadata& metadata = {});

}  // namespace tapetum
