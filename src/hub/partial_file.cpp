#include "hub/partial_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "hub/cache_error.h"

namespace tapetum {

namespace fs = std::filesystem;

PartialFile::PartialFile(fs::path target, uint64_t full_size)
    : target_(std::move(target)),
      path_(target_.native() + ".incomplete"),
      file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0666)) {
  struct stat status {};
  if (!file_ || fstat(file_.get(), &status) != 0) fail_to_cache(path_, system_reason(errno));
  size_ = status.st_size;
  if (size_ > full_size) truncate(0);

  // Some network file systems report no size at all.
  std::error_code unknown;
  const fs::space_info disk = fs::space(path_, unknown);
  if (!unknown && disk.capacity > 0 && disk.available < full_size - size_) {
    abandon(fmt::format("it needs {} and the disk has {} free", format_bytes(full_size),
                        format_bytes(disk.available + size_)));
  }
}

PartialFile::~PartialFile() {
  if (file_ && size_ == 0) unlink(path_.c_str());
}

void PartialFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) abandon(system_reason(errno));
    size_ += count;
    bytes.remove_prefix(count);
  }
}

void PartialFile::truncate(uint64_t size) {
  if (ftruncate(file_.get(), static_cast<off_t>(size)) != 0) abandon(system_reason(errno));
  size_ = size;
}

void PartialFile::finish() {
  if (fsync(file_.get()) != 0 || close(file_.release()) != 0 ||
      std::rename(path_.c_str(), target_.c_str()) != 0) {
    abandon(system_reason(errno));
  }
}

void PartialFile::abandon(std::string_view reason) {
  // Whoever has a full disk wants the space back more than a head start.
  unlink(path_.c_str());
  file_ = Descriptor();
  fail_to_cache(target_, reason);
}

}  // namespace tapetum
