#include "toolchain/graph_model.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "hub/names.h"
#include "hub/repository.h"

namespace tapetum {
namespace {

namespace fs = std::filesystem;

/// Where the id ends in "org/name/path.onnx", unless the name is that of a local file.
std::optional<size_t> end_of_hub_id(const std::string& name) {
  const size_t first = name.find('/');
  const size_t second = first == std::string::npos ? first : name.find('/', first + 1);
  if (second == std::string::npos || !is_hub_id(name.substr(0, second))) return std::nullopt;
  // A slip in a local path should make no request.
  std::error_code ignored;
  if (fs::exists(name.substr(0, first), ignored)) return std::nullopt;
  return second;
}

}  // namespace

bool names_a_graph(const ModelOptions& options) {
  std::error_code error;
  return options.graphs.empty() && to_lower(options.model).ends_with(".onnx") &&
         !std::filesystem::is_directory(options.model, error);
}

GraphLocation locate_graph(const ModelOptions& options) {
  const std::optional<size_t> id_end = end_of_hub_id(options.model);
  if (!id_end) return {options.model};
  const auto repository = std::make_shared<const Repository>(Repository::open(
      options.model.substr(0, *id_end), {.revision = options.revision, .offline = options.offline},
      options.observer));
  const fs::path name = options.model.substr(*id_end + 1);
  return {repository->file(name.native()), [repository, name](const std::string& location) {
            return repository->file((name.parent_path() / location).native());
          }};
}

StoredGraph open_graph(const ModelOptions& options) {
  const GraphLocation location = locate_graph(options);
  return {options.model, location.path, location.fetch};
}

LoadedGraph load_graph(const ModelOptions& options) {
  resolve_placement(options.session);
  const StoredGraph file = open_graph(options);
  const Session session(file.graph(options.observer), options.session);
  const Precision computed = session.placement().precision;
  const bool halved = computed == Precision::kFp32 && file.storage() == WeightStorage::kFloat16;
  return {{options.model, "", halved ? Precision::kFp16 : computed}, session};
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
