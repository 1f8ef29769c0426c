#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "base/storage.h"

namespace tapetum {

/// A whole file mapped read-only, so that only the pages in use take memory.
class MappedFile final : public Storage {
 public:
  /// Throws InputError, naming the file, unless it is a readable regular file.
  explicit MappedFile(const std::filesystem::path& path);
  ~MappedFile() override;

  std::span<const std::byte> bytes() const { return {data_, size_}; }
  void release_pages(std::span<const std::byte> range) const override;

 private:
  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace tapetum
