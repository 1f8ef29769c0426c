#pragma once

#include <filesystem>
#include <string_view>

#include "base/cancellation.h"

namespace tapetum {

/// Whether a readable file at `path` has the hash `etag`: its SHA-256, or its SHA-1 as a git blob.
bool matches_etag(const std::filesystem::path& path, std::string_view etag,
                  const Cancellation* cancellation);

}  // namespace tapetum
