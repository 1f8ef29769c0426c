// Stands in for base/mapped_file.cpp, since the sanitizer sees a read past a file's end only if the
// file is on the heap.

#include <algorithm>

#include "base/files.h"
#include "base/mapped_file.h"

namespace tapetum {

MappedFile::MappedFile(const std::filesystem::path& path) {
  size_ = file_size(path);
  if (size_ == 0) return;
  data_ = new std::byte[size_];
  read_file(path, size_).copy(reinterpret_cast<char*>(data_), size_);
}

MappedFile::~MappedFile() { delete[] data_; }

void MappedFile::release_pages(std::span<const std::byte> /*range*/) const {}

}  // namespace tapetum
