#include "hub/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/files.h"
#include "base/json.h"
#include "hub/cache_error.h"
#include "hub/etag.h"
#include "hub/folders.h"
#include "hub/names.h"
#include "hub/pause.h"

namespace tapetum {
namespace {

namespace fs = std::filesystem;

void make_folders(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail_to_cache(folder, error.message());
}

void write_if_possible(const fs::path& path, std::string_view text) {
  try {
    make_folders(path.parent_path());
    write_file_atomically(path, text);
  } catch (const Error&) {
    return;
  }
}

Descriptor open_lock_file(const fs::path& path) {
  constexpr mode_t kMode = 0664;  // Whatever the umask, so that a group can share the cache.
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, kMode));
  if (!file) fail_to_cache(path, system_reason(errno));
  fchmod(file.get(), kMode);
  return file;
}

/// Python's filelock may delete the file as it unlocks, and a lock on that file excludes nobody.
bool is_still_linked(const Descriptor& file) {
  struct stat status {};
  return fstat(file.get(), &status) != 0 || status.st_nlink > 0;
}

auto time_written(const struct stat& status) {
  return std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

}  // namespace

RepositoryCache::RepositoryCache(const HubSettings& settings, RepositoryKind kind, std::string id)
    : symlinks_(settings.symlinks) {
  const std::string name =
      fmt::format("{}--{}", plural_of(kind), id.replace(id.find('/'), 1, "--"));
  folder_ = settings.cache / name;
  locks_ = settings.cache / ".locks" / name;
}

fs::path RepositoryCache::snapshot(const std::string& commit) const {
  return folder_ / "snapshots" / commit;
}

fs::path RepositoryCache::blob(const std::string& etag) const { return folder_ / "blobs" / etag; }

std::optional<std::string> RepositoryCache::commit_of(const std::string& revision) const {
  constexpr uint64_t kLongest = 1024;
  try {
    const std::string commit(trim(read_file(folder_ / "refs" / revision, kLongest)));
    return is_sha1(commit) ? std::optional(commit) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool RepositoryCache::known_absent(const std::string& commit, const std::string& name) const {
  return is_file(folder_ / ".no_exist" / commit / name);
}

bool RepositoryCache::is_damaged(const std::string& commit, const std::string& name,
                                 const Cancellation* cancellation) const {
  const fs::path path = snapshot(commit) / name;
  struct stat own {};
  struct stat target {};
  if (lstat(path.c_str(), &own) != 0 || stat(path.c_str(), &target) != 0) return false;
  if (target.st_size > 0 && time_written(target) <= time_written(own)) return false;
  std::error_code not_a_link;
  const std::string etag = fs::read_symlink(path, not_a_link).filename();
  if (!is_sha256(etag) && !(is_sha1(etag) && target.st_size == 0)) return false;
  if (!matches_etag(path, etag, cancellation)) return true;
  // Spares later runs the reading, if the cache is writable.
  const timespec times[] = {own.st_atim, target.st_mtim};
  utimensat(AT_FDCWD, path.c_str(), times, AT_SYMLINK_NOFOLLOW);
  return false;
}

void RepositoryCache::remember_commit(const std::string& revision,
                                      const std::string& commit) const {
  // No newline: huggingface_hub would take it for part of the hash.
  if (commit_of(revision) != commit) write_if_possible(folder_ / "refs" / revision, commit);
}

void RepositoryCache::remember_absent(const std::string& commit, const std::string& name) const {
  write_if_possible(folder_ / ".no_exist" / commit / name, "");
}

fs::path RepositoryCache::listing_path(const std::string& commit) const {
  return folder_ / ".listings" / (commit + ".json");
}

std::optional<std::vector<RepositoryFile>> RepositoryCache::listing(
    const std::string& commit) const {
  try {
    const Json sizes = read_json_file(listing_path(commit));
    if (!sizes.is_object()) return std::nullopt;
    std::vector<RepositoryFile> files;
    for (const auto& [name, size] : sizes.get_ref<const Json::object_t&>()) {
      if (!stays_inside_folder(name) || !size.is_number_unsigned()) return std::nullopt;
      files.push_back({name, size.get<uint64_t>()});
    }
    return files;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void RepositoryCache::remember_listing(const std::string& commit,
                                       const std::vector<RepositoryFile>& files) const {
  // Sorted keys: adding to a Json, which keeps their order, takes time for each that it has.
  nlohmann::json sizes = nlohmann::json::object();
  for (const RepositoryFile& file : files) sizes[file.name] = file.size;
  write_if_possible(listing_path(commit), sizes.dump());
}

Descriptor RepositoryCache::lock(const std::string& etag, const Observer& observer) const {
  constexpr int kPollMs = 20;
  make_folders(locks_);
  make_folders(folder_ / "blobs");
  for (int64_t polls = 0;; ++polls) {
    Descriptor file = open_lock_file(locks_ / (etag + ".lock"));
    if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) {
      if (is_still_linked(file)) return file;
    } else if (errno != EWOULDBLOCK && errno != EINTR) {
      return file;  // This file system has no locks. The hash still catches a collision.
    }
    if (polls == 0) observer.warn("waiting for another download of the same file");
    pause_for(kPollMs, observer.cancellation);
  }
}

void RepositoryCache::link(const std::string& etag, const std::string& commit,
                           const std::string& name) const {
  const fs::path path = snapshot(commit) / name;
  make_folders(path.parent_path());
  if (is_file(path)) return;
  std::error_code error;
  fs::remove(path, error);  // A link whose blob was deleted.
  if (symlinks_) {
    fs::create_symlink(blob(etag).lexically_relative(path.parent_path()), path, error);
    if (!error) return;
  }
  // Without links the file itself goes there. A blob that older snapshots link to has to stay.
  fs::create_hard_link(fs::canonical(blob(etag), error), path, error);
  if (error) fs::rename(blob(etag), path, error);
  if (error) fail_to_cache(path, error.message());
}

}  // namespace tapetum
