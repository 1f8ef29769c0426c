#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hub/repository.h"
#include "models/common/config.h"
#include "models/common/model.h"
#include "models/common/stored_graph.h"
#include "models/common/weights.h"

namespace tapetum {

/// A model's files: a checkpoint as transformers lays it out, or ONNX graphs. Each is fetched when
/// first asked for.
class ModelSource {
 public:
  /// Reads config.json, which graphs and some families do without. `default_model` stands in for
  /// an empty `options.model`.
  ModelSource(ModelOptions options, std::string_view default_model);

  const ModelOptions& options() const { return options_; }
  const Repository& repository() const { return repository_; }
  const ModelConfig& config() const { return config_; }
  /// Empty for graphs that come without one.
  std::string model_type();
  /// Whether there is no config.json, and no type has been assumed in its place.
  bool lacks_config() const { return lacks_config_; }
  void assume_type(std::string_view model_type);

  /// The image processor's settings; all defaults if the model has none.
  ModelConfig image_processor();
  /// Fetches a file, and counts it among files().
  std::filesystem::path file(std::string_view name);
  /// The checkpoint, or generated weights if the options ask for those.
  Weights weights();
  /// The same, for a checkpoint that goes by another name.
  Weights weights(Checkpoint checkpoint);

  /// Whether the networks are to come from ONNX files, and not from a checkpoint.
  bool has_graphs();
  /// The repository's ONNX files.
  const std::vector<RepositoryFile>& onnx_files();
  /// Fetches one of those.
  StoredGraph open_graph(const std::string& name) const;
  /// The graph that the options give for `role`. Throws InputError if they give none.
  StoredGraph named_graph(std::string_view role) const;
  /// Fetches all of a graph that is to be used, and counts it among files().
  void keep(const StoredGraph& graph);

  /// The files that have been read so far.
  const std::vector<std::filesystem::path>& files() const { return files_; }

 private:
  void note(const std::filesystem::path& path);
  ModelConfig read_config(const std::filesystem::path& path);
  std::vector<RepositoryFile> list_onnx_files() const;

  ModelOptions options_;
  Repository repository_;
  std::vector<std::filesystem::path> files_;
  std::optional<std::vector<RepositoryFile>> onnx_files_;
  ModelConfig config_;
  bool lacks_config_ = false;
};

}  // namespace tapetum
