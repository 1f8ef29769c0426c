#include "cli/output_guard.h"

#include <unistd.h>

#include <cerrno>

#include "base/error.h"
#include "base/text.h"

namespace tapetum::cli {
namespace {

namespace fs = std::filesystem;

/// One name for a file, however it was spelled and whether or not it exists.
fs::path resolved(const fs::path& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  const fs::path real = fs::weakly_canonical(absolute, error);
  return error ? absolute.lexically_normal() : real;
}

void check_folder(const fs::path& path, bool makes_folders) {
  std::error_code error;
  fs::path folder = resolved(path).parent_path();
  while (makes_folders && folder.has_relative_path() && !fs::exists(folder, error)) {
    folder = folder.parent_path();
  }
  if (!fs::is_directory(folder, error)) {
    fail<InputError>("cannot write {}: {} is not a folder; make it or choose another",
                     quote(path.native()), quote(folder.native()));
  }
  if (access(folder.c_str(), W_OK | X_OK) != 0) {
    const int code = errno;
    fail<Error>("cannot write {}: {}", quote(path.native()), system_reason(code));
  }
}

}  // namespace

OutputGuard::OutputGuard(std::span<const std::string> inputs, bool overwrite)
    : overwrite_(overwrite) {
  for (const std::string& input : inputs) {
    if (!input.empty()) inputs_.insert(resolved(input));
  }
}

void OutputGuard::claim(const fs::path& path, const std::string& owner, bool makes_folders) {
  const std::string name = quote(path.native());
  const fs::path real = resolved(path);
  if (inputs_.contains(real)) {
    fail<InputError>("{} is an input, and is never overwritten; choose another name for -o", name);
  }
  if (const auto [claim, is_new] = owners_.emplace(real, owner); !is_new) {
    fail<InputError>("the results of {} and {} would both be {}; use other names or a .jsonl file",
                     quote(claim->second), quote(owner), name);
  }
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::status_known(status)) fail<Error>("cannot write {}: {}", name, error.message());
  if (fs::is_directory(status)) fail<InputError>("{} is a folder; name a file for -o", name);
  if (fs::is_other(status)) return;  // A device or a pipe has nothing to lose.
  if (!overwrite_ && fs::exists(fs::symlink_status(path, error))) {
    fail<Error>("{} already exists; add --overwrite to replace it", name);
  }
  check_folder(path, makes_folders);
}

}  // namespace tapetum::cli
