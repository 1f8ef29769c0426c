#pragma once

#include <filesystem>

namespace tapetum::bundles {

/// A folder that takes `target`'s place whole on commit(). Until then nothing of the target's is
/// touched, not even to make the folders above it. Throws std::filesystem's errors.
class Draft {
 public:
  explicit Draft(const std::filesystem::path& target);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  std::filesystem::path folder() const { return home_ / "bundle"; }
  /// For what must not end up in the target.
  const std::filesystem::path& scratch() const { return home_; }

  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path home_;
};

}  // namespace tapetum::bundles
