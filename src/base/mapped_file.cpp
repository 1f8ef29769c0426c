#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/arithmetic.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"

namespace tapetum {

MappedFile::MappedFile(const std::filesystem::path& path) {
  // O_NONBLOCK: opening a named pipe would otherwise wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) {
    const int code = errno;
    fail<InputError>("cannot open {}: {}", quote(path.native()), system_reason(code));
  }
  if (!S_ISREG(status.st_mode)) fail<InputError>("{} is not a regular file", quote(path.native()));
  size_ = status.st_size;
  if (size_ == 0) return;
  void* mapping = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (mapping == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
    const int code = errno;
    fail<InputError>("cannot map {}: {}", quote(path.native()), system_reason(code));
  }
  data_ = static_cast<std::byte*>(mapping);
}

MappedFile::~MappedFile() {
  if (data_ != nullptr) munmap(data_, size_);
}

void MappedFile::release_pages(std::span<const std::byte> range) const {
  if (range.empty()) return;
  // A fault maps its neighbours too, up to a huge page of them. They fault back in if needed.
  constexpr int64_t kNeighbourhood = int64_t{2} << 20;
  const int64_t offset = range.data() - data_;
  const int64_t begin = offset / kNeighbourhood * kNeighbourhood;
  const int64_t end = std::min<int64_t>(round_up(offset + range.size(), kNeighbourhood), size_);
  madvise(data_ + begin, end - begin, MADV_DONTNEED);
}

}  // namespace tapetum
