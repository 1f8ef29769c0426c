#pragma once

#include <string>
#include <string_view>

#include "base/json.h"
#include "models/common/model.h"
#include "models/common/stored_graph.h"

namespace tapetum {

/// The role of a lone graph.
inline constexpr std::string_view kGraphRole = "model";

/// Whether the options name one ONNX file, and so a graph without a task.
bool names_a_graph(const ModelOptions& options);

struct GraphLocation {
  std::filesystem::path path;
  /// For external data on the hub; absent for a local file.
  StoredGraph::Fetch fetch;
};

/// Finds that file, which may be "org/name/path.onnx" on the hub.
GraphLocation locate_graph(const ModelOptions& options);
StoredGraph open_graph(const ModelOptions& options);

struct LoadedGraph {
  ModelIdentity identity;
  Session session;
};

/// The same, compiled. Throws ModelError if it cannot be run.
LoadedGraph load_graph(const ModelOptions& options);

/// {"model", "revision", "precision", "device", "ep"}, and `model_path` if graphs are named.
Json describe_origin(const ModelOptions& options, const ModelIdentity& identity,
                     const Placement& placement);

}  // namespace tapetum
