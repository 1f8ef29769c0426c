#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/cancellation.h"

namespace tapetum {

/// Whether a readable file at `path` has the hash `etag`: its SHA-256, or its SHA-1 as a git blob.
bool matches_etag(const std::filesystem::path& path, std::string_view etag,
                  const Cancellation* cancellation);

/// In hexadecimal. Throws ModelError if the file cannot be read.
std::string sha256_of_file(const std::filesystem::path& path, const Cancellation* cancellation);
std::string sha256_of_text(std::string_view text);

}  // namespace tapetum
