#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "base/function_ref.h"
#include "base/json.h"

namespace tapetum::annotate {

/// Reads a JSON file that may be too large to hold. Each item of the top object's `lists` goes to
/// `take`, and the document comes back with those lists empty. Throws InputError as
/// read_json_file() does.
Json read_json_in_pieces(const std::filesystem::path& file, std::span<const std::string> lists,
                         FunctionRef<void(const std::string& list, Json item)> take);

}  // namespace tapetum::annotate
