#include "models/common/source.h"

#include <algorithm>

#include "base/text.h"
#include "hub/folders.h"
#include "hub/names.h"
#include "models/common/artifact.h"

namespace tapetum {
namespace {

namespace fs = std::filesystem;

/// The graph that ROLE=PATH means, where the path may be an artifact's folder.
fs::path graph_path(const std::string& role, const std::string& given) {
  fs::path path = expand_home(given);
  if (is_folder(path)) {
    const fs::path of_role = path / fmt::format("{}_{}", role, kArtifactGraph);
    path = is_file(of_role) ? of_role : path / kArtifactGraph;
  }
  if (!is_file(path)) {
    fail<ModelError>("there is no file {} for the role {}", quote(path.native()), quote(role));
  }
  return path;
}

/// Graphs that name no model take their settings from beside the first of them.
std::string model_name(const ModelOptions& options, std::string_view default_model) {
  if (is_onnx_name(options.model) && is_file(options.model)) {
    fail<ModelError>("{} is a single graph; name the model's folder, or each graph as -m ROLE=PATH",
                     quote(options.model));
  }
  if (!options.model.empty()) return options.model;
  if (options.graphs.empty()) return std::string(default_model);
  const auto& [role, path] = *options.graphs.begin();
  const fs::path folder = graph_path(role, path).parent_path();
  return folder.empty() ? "." : folder.native();
}

Repository open_repository(const ModelOptions& options, std::string_view default_model) {
  // A mistyped device should not cost a download.
  resolve_placement(options.session);
  return Repository::open(model_name(options, default_model),
                          {.revision = options.revision, .offline = options.offline},
                          options.observer);
}

bool is_onnx(const RepositoryFile& file) {
  // macOS leaves a "._" file beside each real one when it copies or zips.
  return is_onnx_name(file.name) && !fs::path(file.name).filename().native().starts_with('.');
}

bool names_a_checkpoint(const std::string& model) {
  const std::string name = to_lower(trim(model));
  return is_weights_name(name) || name.ends_with(Checkpoint::kIndexName);
}

/// The pinned checkpoints have no graphs, so once they are cached there is no need to look.
bool is_pinned_checkpoint(const Repository& repository) {
  return pinned_commit(repository.name()) == repository.commit() &&
         is_file(repository.folder() / Checkpoint::kWeightsName);
}

}  // namespace

ModelSource::ModelSource(ModelOptions options, std::string_view default_model)
    : options_(std::move(options)), repository_(open_repository(options_, default_model)) {
  // A model that is named only for its processing is no use without one.
  const bool optional = options_.graphs.empty() || options_.model.empty();
  lacks_config_ = optional && !repository_.find("config.json");
  if (!lacks_config_) config_ = read_config(repository_.file("config.json"));
}

void ModelSource::assume_type(std::string_view model_type) {
  config_ = ModelConfig::parse(fmt::format(R"({{"model_type": "{}"}})", model_type), "config.json");
  lacks_config_ = false;
}

std::string ModelSource::model_type() {
  if (lacks_config_ && !has_graphs()) repository_.file("config.json");  // Says why there is none.
  std::string type = config_.text("model_type", "");
  config_.require(!type.empty() || has_graphs(), "model_type", "name the kind of model");
  return type;
}

ModelConfig ModelSource::image_processor() {
  if (const auto own = repository_.find("preprocessor_config.json")) return read_config(*own);
  // Since version 5, transformers saves it inside the whole processor's file.
  if (const auto whole = repository_.find("processor_config.json")) {
    return read_config(*whole).section("image_processor");
  }
  return {};
}

fs::path ModelSource::file(std::string_view name) {
  fs::path path = repository_.file(name);
  note(path);
  return path;
}

Weights ModelSource::weights() {
  if (options_.random_weights) return Weights::generated();
  return weights(Checkpoint::from(repository_));
}

Weights ModelSource::weights(Checkpoint checkpoint) {
  note(checkpoint.path());
  for (const auto& shard : checkpoint.files()) note(shard->path());
  return Weights(std::move(checkpoint));
}

bool ModelSource::has_graphs() {
  return !options_.graphs.empty() || (!options_.random_weights && !onnx_files().empty());
}

const std::vector<RepositoryFile>& ModelSource::onnx_files() {
  if (!onnx_files_) onnx_files_ = list_onnx_files();
  return *onnx_files_;
}

std::vector<RepositoryFile> ModelSource::list_onnx_files() const {
  if (is_pinned_checkpoint(repository_) || names_a_checkpoint(options_.model)) return {};
  std::vector<RepositoryFile> files;
  try {
    files = repository_.list();
  } catch (const ModelError& error) {
    // Some mirrors serve files but cannot list them, which is enough for a checkpoint.
    if (lacks_config_) repository_.file("config.json");
    options_.observer.warn(fmt::format("not looking for ONNX graphs, because {}", error.what()));
  }
  std::erase_if(files, [](const RepositoryFile& file) { return !is_onnx(file); });
  return files;
}

StoredGraph ModelSource::open_graph(const std::string& name) const {
  const auto fetch = [repository = repository_,
                      folder = fs::path(name).parent_path()](const std::string& location) {
    return repository.file((folder / location).lexically_normal().native());
  };
  return {name, repository_.file(name), fetch};
}

StoredGraph ModelSource::named_graph(std::string_view role) const {
  const auto given = options_.graphs.find(std::string(role));
  if (given == options_.graphs.end()) {
    fail<InputError>("the model also needs its {0}; add -m {0}=PATH", role);
  }
  const fs::path path = graph_path(given->first, given->second);
  return {path, path};
}

void ModelSource::keep(const StoredGraph& graph) {
  for (const fs::path& path : graph.files()) note(path);
}

void ModelSource::note(const fs::path& path) {
  if (std::find(files_.begin(), files_.end(), path) == files_.end()) files_.push_back(path);
}

ModelConfig ModelSource::read_config(const fs::path& path) {
  note(path);
  return ModelConfig::read(path);
}

}  // namespace tapetum
