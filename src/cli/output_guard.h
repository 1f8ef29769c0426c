#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <span>
#include <string>

namespace tapetum::cli {

/// Refuses, before any work is done, files that a command must not or could not write.
class OutputGuard {
 public:
  OutputGuard(std::span<const std::string> inputs, bool overwrite);

  /// Reserves `path` for the result of `owner`. Throws InputError if it is an input, is reserved
  /// already or lacks its folder (unless `makes_folders`), and Error if it exists or is read-only.
  void claim(const std::filesystem::path& path, const std::string& owner, bool makes_folders);

 private:
  std::set<std::filesystem::path> inputs_;
  std::map<std::filesystem::path, std::string> owners_;
  bool overwrite_;
};

}  // namespace tapetum::cli
