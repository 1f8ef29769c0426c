#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/observer.h"

namespace tapetum {

enum class RepositoryKind : uint8_t { kModel, kDataset };

/// How often a request that failed for a passing reason is repeated.
struct RetryPolicy {
  int retries = 5;
  /// Each later wait is twice as long, up to eight times this.
  int first_wait_ms = 1000;
};

struct RepositoryOptions {
  /// A branch, tag or full commit hash. Empty means the pinned commit, or "main" if there is none.
  std::string revision;
  /// Makes no requests. HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE have the same effect.
  bool offline = false;
  RepositoryKind kind = RepositoryKind::kModel;
  RetryPolicy retry;
};

struct RepositoryFile {
  /// Relative to the repository's root, as in "onnx/model.onnx".
  std::string name;
  uint64_t size = 0;

  bool operator==(const RepositoryFile&) const = default;
};

class Origin;

/// A model's files, from a local folder or from one commit on the Hugging Face hub.
///
/// Methods throw ModelError when the model cannot be had, Error when the cache cannot be written,
/// and Cancelled when the observer asks. Copies share their state; any thread may use them.
class Repository {
 public:
  /// `name` is a hub id ("org/name"), the address of its page, a folder, or the config.json or
  /// weights in one. A named file of weights stands in for the folder's model.safetensors.
  static Repository open(std::string_view name, const RepositoryOptions& options = {},
                         const Observer& observer = {});

  /// The hub id, or the folder as it was given.
  const std::string& name() const;
  /// The commit that every file comes from. Empty for a local folder.
  const std::string& commit() const;
  /// The local folder, or the commit's snapshot in the cache, which holds what has been fetched.
  const std::filesystem::path& folder() const;

  /// The local path of a file, which is downloaded if need be.
  std::filesystem::path file(std::string_view name) const;
  /// The same, or nothing if there is no such file or, without the hub, none in the cache.
  std::optional<std::filesystem::path> find(std::string_view name) const;
  /// Every file, sorted by name. The hub is asked once for each commit; if it never was and cannot
  /// be, these are the cached files.
  std::vector<RepositoryFile> list() const;

 private:
  explicit Repository(std::shared_ptr<Origin> origin) : origin_(std::move(origin)) {}

  std::shared_ptr<Origin> origin_;
};

}  // namespace tapetum
