#include "toolchain/graph_model.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "models/common/stored_graph.h"

namespace tapetum {

bool names_a_graph(const ModelOptions& options) {
  std::error_code error;
  return options.graphs.empty() && to_lower(options.model).ends_with(".onnx") &&
         !std::filesystem::is_directory(options.model, error);
}

Component load_graph(const ModelOptions& options) {
  resolve_placement(options.session);
  const StoredGraph file(options.model, options.model);
  return {std::string(kGraphRole), Session(file.graph(options.observer), options.session)};
}

Json describe_origin(const ModelOptions& options, const ModelIdentity& identity,
                     const Placement& placement) {
  Json origin = {{"model", identity.name},
                 {"revision", identity.revision.empty() ? Json() : Json(identity.revision)},
                 {"precision", name_of(identity.precision)},
                 {"device", placement.device},
                 {"ep", placement.provider}};
  for (const auto& [role, path] : options.graphs) origin["model_path"][role] = path;
  return origin;
}

}  // namespace tapetum
