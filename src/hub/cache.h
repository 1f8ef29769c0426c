#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/descriptor.h"
#include "hub/repository.h"
#include "hub/settings.h"

namespace tapetum {

/// One repository's part of the cache that is shared with the huggingface_hub package:
///
///     models--ORG--NAME/blobs/ETAG              the contents
///     models--ORG--NAME/snapshots/COMMIT/FILE   a relative link to a blob
///     models--ORG--NAME/refs/REVISION           a commit
///     models--ORG--NAME/.no_exist/COMMIT/FILE   says that the commit has no such file
///     models--ORG--NAME/.listings/COMMIT.json   the commit's files; only Tapetum reads it
///     .locks/models--ORG--NAME/ETAG.lock        held while that blob is written
///
/// Every argument must already be safe to use in a path.
class RepositoryCache {
 public:
  RepositoryCache(const HubSettings& settings, RepositoryKind kind, std::string id);

  std::filesystem::path snapshot(const std::string& commit) const;
  std::filesystem::path blob(const std::string& etag) const;
  std::optional<std::string> commit_of(const std::string& revision) const;
  bool known_absent(const std::string& commit, const std::string& name) const;
  std::optional<std::vector<RepositoryFile>> listing(const std::string& commit) const;

  /// Whether a snapshot's file has been spoiled since it was linked. Only a blob that is newer than
  /// its link is read. A small file may have been edited on purpose, so it counts only if emptied.
  bool is_damaged(const std::string& commit, const std::string& name,
                  const Cancellation* cancellation) const;

  /// These only save later requests, so a read-only cache is no failure.
  void remember_commit(const std::string& revision, const std::string& commit) const;
  void remember_absent(const std::string& commit, const std::string& name) const;
  void remember_listing(const std::string& commit, const std::vector<RepositoryFile>& files) const;

  /// Waits for the right to write a blob, which lasts as long as the result.
  Descriptor lock(const std::string& etag, const Observer& observer) const;
  /// Makes a blob appear in a snapshot. The caller holds its lock.
  void link(const std::string& etag, const std::string& commit, const std::string& name) const;

 private:
  std::filesystem::path listing_path(const std::string& commit) const;

  std::filesystem::path folder_;
  std::filesystem::path locks_;
  bool symlinks_;
};

}  // namespace tapetum
