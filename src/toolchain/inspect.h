#pragma once

#include <string>

#include "base/json.h"
#include "models/common/model.h"

namespace tapetum {

/// What an image, a safetensors file, a model's folder or a hub id is; `kind` says which. Reads
/// only headers and configuration. `options` says how to reach the hub.
/// Throws InputError for a bad image or an unknown file, and ModelError for a bad model.
Json inspect(const std::string& thing, ModelOptions options = {});

}  // namespace tapetum
