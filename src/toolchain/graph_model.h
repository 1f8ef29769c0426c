#pragma once

#include <string>
#include <string_view>

#include "base/json.h"
#include "models/common/model.h"

namespace tapetum {

/// The role of a lone graph.
inline constexpr std::string_view kGraphRole = "model";

/// Whether the options name one ONNX file, and so a graph without a task.
bool names_a_graph(const ModelOptions& options);

/// That file, compiled. The component has no sample inputs. Throws ModelError if it cannot be run.
Component load_graph(const ModelOptions& options);

/// {"model", "revision", "precision", "device", "ep"}, and `model_path` if graphs are named.
Json describe_origin(const ModelOptions& options, const ModelIdentity& identity,
                     const Placement& placement);

}  // namespace tapetum
