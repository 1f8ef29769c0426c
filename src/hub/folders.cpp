#include "hub/folders.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"

namespace tapetum {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

fs::path expand_home(std::string_view path) {
  const std::optional<std::string> home = environment("HOME");
  if (!home || (path != "~" && !path.starts_with("~/"))) return path;
  return *home + std::string(path.substr(1));
}

std::vector<RepositoryFile> list_folder(const fs::path& folder) {
  std::vector<RepositoryFile> files;
  try {
    fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied);
    for (; entry != fs::end(entry); ++entry) {
      if (is_file(entry->path())) {
        files.push_back({entry->path().lexically_relative(folder), entry->file_size()});
      } else if (entry->path().filename().native().starts_with('.')) {
        entry.disable_recursion_pending();
      }
    }
  } catch (const fs::filesystem_error& error) {
    fail<ModelError>("cannot list {}: {}", quote(folder.native()), error.code().message());
  }
  return files;
}

}  // namespace tapetum
