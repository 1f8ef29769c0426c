#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "hub/repository.h"

namespace tapetum {

/// These follow links, and are false for anything that cannot be examined.
bool is_file(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);

/// Replaces a leading "~", which a shell leaves alone in quotes and after "=".
std::filesystem::path expand_home(std::string_view path);

/// The files under `folder`, except those in hidden folders such as .git.
std::vector<RepositoryFile> list_folder(const std::filesystem::path& folder);

}  // namespace tapetum
