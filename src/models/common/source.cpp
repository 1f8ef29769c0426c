#include "models/common/source.h"

namespace tapetum {
namespace {

Repository open_repository(const ModelOptions& options, std::string_view default_model) {
  // A mistyped device should not cost a download.
  resolve_placement(options.session);
  return Repository::open(options.model.empty() ? default_model : options.model,
                          {.revision = options.revision, .offline = options.offline},
                          options.observer);
}

}  // namespace

ModelSource::ModelSource(ModelOptions options, std::string_view default_model)
    : options_(std::move(options)),
      repository_(open_repository(options_, default_model)),
      config_(read_config(repository_.file("config.json"))) {}

std::string ModelSource::model_type() const {
  std::string type = config_.text("model_type", "");
  config_.require(!type.empty(), "model_type", "name the kind of model");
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

Weights ModelSource::weights() {
  if (options_.random_weights) return Weights::generated();
  Checkpoint checkpoint = Checkpoint::from(repository_);
  files_.push_back(checkpoint.path());
  for (const SafetensorsFile& shard : checkpoint.files()) {
    if (shard.path() != checkpoint.path()) files_.push_back(shard.path());
  }
  return Weights(std::move(checkpoint));
}

ModelConfig ModelSource::read_config(const std::filesystem::path& path) {
  files_.push_back(path);
  return ModelConfig::read(path);
}

}  // namespace tapetum
