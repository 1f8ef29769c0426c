#pragma once

#include <span>

#include "base/json.h"
#include "formats/onnx/reader.h"

namespace tapetum {

/// Sorts nodes into the modules that their names speak of, as "/encoder/layers.3/mlp/Add" and
/// "encoder.layers.3.mlp" do of encoder.layers. Gives {"mapped", "unmapped", "modules"}, where
/// each module has a `name`, its `operators`, and how many numbered `repeats` it holds.
Json map_to_modules(std::span<const OnnxNode> nodes);

}  // namespace tapetum
