#include "toolchain/build/staging.h"

#include <random>

#include "base/error.h"
#include "base/text.h"
#include "hub/folders.h"

namespace tapetum {

namespace fs = std::filesystem;

StagingFolder::StagingFolder(const fs::path& target) : target_(target.lexically_normal()) {
  if (!target_.has_filename()) target_ = target_.parent_path();
  // On the target's file system, so that moving is renaming.
  const fs::path home = is_folder(target_) ? target_ : target_.parent_path();
  path_ = home / fmt::format(".tapetum-{:08x}", std::random_device()());
  std::error_code error;
  fs::create_directories(path_, error);
  check(error);
}

StagingFolder::~StagingFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void StagingFolder::commit(std::span<const std::string> stale, std::span<const std::string> fresh) {
  std::error_code error;
  if (!is_folder(target_)) {
    fs::rename(path_, target_, error);
    // Another build may just have made it.
    if (!error || !is_folder(target_)) return check(error);
  }
  for (const std::string& name : stale) {
    fs::remove(target_ / name, error);
    check(error);
  }
  for (const std::string& name : fresh) {
    fs::rename(path_ / name, target_ / name, error);
    check(error);
  }
}

void StagingFolder::check(const std::error_code& error) const {
  if (error) fail<Error>("cannot write into {}: {}", quote(target_.native()), error.message());
}

}  // namespace tapetum
