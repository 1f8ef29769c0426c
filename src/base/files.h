#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/descriptor.h"

namespace tapetum {

/// Reads a file or pipe whole. Throws InputError if it is unreadable or longer than `limit` bytes.
std::string read_file(const std::filesystem::path& path, uint64_t limit);

/// True if `name` is like "a" or "a/b", so that appending it to a folder cannot lead outside.
bool stays_inside_folder(std::string_view name);

/// Writes all of `bytes`. Throws Error, naming `path`, if the system refuses.
void write_all(const Descriptor& file, std::string_view bytes, const std::filesystem::path& path);

/// A file that appears whole on commit(), or not at all. Until then an older one stays untouched.
/// A symbolic link is written through, and a device or pipe is written directly.
class AtomicFile {
 public:
  /// Throws Error if the file cannot be created, as do the other methods if it cannot be written.
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail_with_errno() const;

  std::filesystem::path path_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  Descriptor file_;
};

void write_file_atomically(const std::filesystem::path& path, std::string_view bytes);

}  // namespace tapetum
