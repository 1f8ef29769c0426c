#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "hub/repository.h"
#include "models/common/config.h"
#include "models/common/model.h"
#include "models/common/weights.h"

namespace tapetum {

/// A model's files, as transformers lays them out. Each is fetched when first asked for.
class ModelSource {
 public:
  /// Reads config.json. `default_model` stands in for an empty `options.model`.
  ModelSource(ModelOptions options, std::string_view default_model);

  const ModelOptions& options() const { return options_; }
  const Repository& repository() const { return repository_; }
  const ModelConfig& config() const { return config_; }
  std::string model_type() const;

  /// The image processor's settings; all defaults if the model has none.
  ModelConfig image_processor();
  /// The checkpoint, or generated weights if the options ask for those.
  Weights weights();

  /// The files that have been read so far.
  const std::vector<std::filesystem::path>& files() const { return files_; }

 private:
  ModelConfig read_config(const std::filesystem::path& path);

  ModelOptions options_;
  Repository repository_;
  std::vector<std::filesystem::path> files_;
  ModelConfig config_;
};

}  // namespace tapetum
