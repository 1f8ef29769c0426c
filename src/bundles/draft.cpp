#include "bundles/draft.h"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>

namespace tapetum::bundles {

namespace fs = std::filesystem;

Draft::Draft(const fs::path& target) : target_(fs::absolute(target)) {
  // On the target's file system, so that moving is renaming.
  fs::path above = target_.parent_path();
  while (!fs::exists(above)) above = above.parent_path();
  const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
  home_ = above / fmt::format(".tapetum-{}-{:x}", getpid(), now);
  fs::create_directories(folder());
}

Draft::~Draft() {
  std::error_code ignored;
  fs::remove_all(home_, ignored);
}

void Draft::commit() {
  fs::create_directories(target_.parent_path());
  const bool replaces = fs::exists(target_);
  if (replaces) fs::rename(target_, home_ / "replaced");
  try {
    fs::rename(folder(), target_);
  } catch (const fs::filesystem_error&) {
    if (replaces) fs::rename(home_ / "replaced", target_);
    throw;
  }
}

}  // namespace tapetum::bundles
