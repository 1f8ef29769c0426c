#pragma once

#include <filesystem>
#include <span>
#include <string>

namespace tapetum {

/// A hidden folder whose files reach `target` on commit(), or never. Methods throw Error if the
/// disk refuses.
class StagingFolder {
 public:
  explicit StagingFolder(const std::filesystem::path& target);
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;
  ~StagingFolder();

  const std::filesystem::path& path() const { return path_; }

  /// A new target appears whole. One that exists first loses the files `stale`, and then gains
  /// `fresh` one by one, each list in its order.
  void commit(std::span<const std::string> stale, std::span<const std::string> fresh);

 private:
  void check(const std::error_code& error) const;

  std::filesystem::path target_;
  std::filesystem::path path_;
};

}  // namespace tapetum
