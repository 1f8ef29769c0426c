#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/mapped_file.h"
#include "formats/tensor_file.h"

namespace tapetum {

class SafetensorsFile final : public TensorFile {
 public:
  /// Reads and checks the header only.
  explicit SafetensorsFile(std::filesystem::path path);

  std::string_view format() const override { return "safetensors"; }
  const std::filesystem::path& path() const override { return path_; }
  const Metadata& metadata() const override { return metadata_; }
  std::vector<StoredTensor> contents() const override;
  bool contains(std::string_view name) const override { return entries_.contains(name); }
  Tensor tensor(std::string_view name) const override;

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
