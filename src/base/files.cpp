#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <random>

#include "base/error.h"
#include "base/text.h"

namespace tapetum {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path, uint64_t limit) {
  const auto refuse = [&](int code) {
    fail<InputError>("cannot read {}: {}", quote(path.native()), system_reason(code));
  };
  const auto check_size = [&](uint64_t size) {
    if (size <= limit) return;
    fail<InputError>("{} is larger than the limit of {}", quote(path.native()),
                     format_bytes(limit));
  };
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) refuse(errno);
  if (S_ISREG(status.st_mode)) check_size(status.st_size);

  // Pipes and /proc report no size, so read until the end whatever was reported.
  constexpr size_t kChunk = size_t{64} << 10;
  std::string bytes((S_ISREG(status.st_mode) ? status.st_size : 0) + kChunk, '\0');
  size_t used = 0;
  while (true) {
    if (used == bytes.size()) bytes.resize(std::min<uint64_t>(used * 2, limit) + kChunk);
    const ssize_t count = read(file.get(), bytes.data() + used, bytes.size() - used);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) refuse(errno);
    if (count > 0) used += count;
    check_size(used);
  }
  bytes.resize(used);
  return bytes;
}

bool stays_inside_folder(std::string_view name) {
  if (name.find_first_of(std::string_view("\\\0", 2)) != std::string_view::npos) return false;
  while (true) {
    const std::string_view part = name.substr(0, name.find('/'));
    if (part.empty() || part == "." || part == "..") return false;
    if (part.size() == name.size()) return true;
    name.remove_prefix(part.size() + 1);
  }
}

void write_all(const Descriptor& file, std::string_view bytes, const fs::path& path) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file.get(), bytes.data(), bytes.size());
    const int code = errno;
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (code != EINTR) {
      fail<Error>("cannot write {}: {}", quote(path.native()), system_reason(code));
    }
  }
}

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)), target_(path_) {
  struct stat existing {};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file_) fail_with_errno();
    return;
  }
  if (!exists && errno != ENOENT) fail_with_errno();
  // Link by link, since the last may name a file that does not exist yet. stat ruled out a loop.
  for (std::error_code not_a_link;;) {
    const fs::path next = fs::read_symlink(target_, not_a_link);
    if (not_a_link) break;
    target_ = target_.parent_path() / next;
  }

  std::random_device random;
  const fs::path temporary =
      target_.parent_path() / fmt::format(".tapetum-{:08x}{:08x}.tmp", random(), random());
  file_ = Descriptor(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file_) fail_with_errno();
  temporary_ = temporary;
  if (exists) fchmod(file_.get(), existing.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) { write_all(file_, bytes, path_); }

void AtomicFile::commit() {
  if (temporary_.empty()) return;
  if (fsync(file_.get()) != 0 || close(file_.release()) != 0 ||
      std::rename(temporary_.c_str(), target_.c_str()) != 0) {
    fail_with_errno();
  }
  temporary_.clear();
}

void AtomicFile::fail_with_errno() const {
  const int code = errno;
  fail<Error>("cannot write {}: {}", quote(path_.native()), system_reason(code));
}

void write_file_atomically(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace tapetum
