#pragma once

#include <filesystem>

#include "base/json.h"

namespace tapetum {

/// What an ONNX file says of itself; no weights are read. Throws ModelError if it is malformed.
Json inspect_onnx(const std::filesystem::path& path);

}  // namespace tapetum
