#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "base/limits.h"

namespace tapetum {

/// Keeps keys in the order they were written. Include <nlohmann/json.hpp> to use one.
using Json = nlohmann::ordered_json;

/// Throws InputError, naming `source` and the place, for bad syntax, a repeated key or deep
/// nesting, and as soon as the outermost list or object has over `most_entries`.
Json parse_json(std::string_view text, std::string_view source, size_t most_entries = SIZE_MAX);

/// Reads a JSON file as editors save it: UTF-8 with or without a byte-order mark, or UTF-16.
Json read_json_file(const std::filesystem::path& path, uint64_t limit = kMostJsonBytes,
                    size_t most_entries = SIZE_MAX);

/// One line unless `indent` is given. Bytes that are not UTF-8 become U+FFFD, and NaN becomes null.
std::string dump_json(const Json& json, int indent = -1);
/// Whether JSON can hold `text` unchanged.
bool is_utf8(const std::string& text);

}  // namespace tapetum
