#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "base/descriptor.h"

namespace tapetum {

/// A download in progress, kept as TARGET.incomplete so that a later process can continue it.
/// The caller holds the target's lock. Methods throw Error if the disk refuses.
class PartialFile {
 public:
  /// Takes up what an earlier attempt left, and checks that there is room for the rest.
  PartialFile(std::filesystem::path target, uint64_t full_size);
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  /// Leaves the file only if it holds something worth continuing.
  ~PartialFile();

  const std::filesystem::path& path() const { return path_; }
  uint64_t size() const { return size_; }

  void append(std::string_view bytes);
  void truncate(uint64_t size);
  /// Gives the file the target's name.
  void finish();

 private:
  [[noreturn]] void abandon(std::string_view reason);

  std::filesystem::path target_;
  std::filesystem::path path_;
  Descriptor file_;
  uint64_t size_ = 0;
};

}  // namespace tapetum
