#pragma once

#include <optional>
#include <string_view>

namespace tapetum::server {

/// A file that the build put in the binary, by its path in the repository: those in web/, and
/// src/server/openapi.json.
std::optional<std::string_view> embedded_file(std::string_view path);

}  // namespace tapetum::server
