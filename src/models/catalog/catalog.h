#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/json.h"
#include "models/common/family.h"

/// Any model that Tapetum knows, chosen by the `model_type` in its config.json.
/// All of these throw ModelError if the model cannot be found, read or recognised.
namespace tapetum {

/// For the tools that work on a model's files.
ModelSource open_model(const ModelOptions& options);
ModelFamily family_of(ModelSource& source);

std::unique_ptr<Model> load_model(const ModelOptions& options);
/// The same, ready to answer a server's requests.
std::unique_ptr<Service> load_service(const ModelOptions& model, const ServiceOptions& options);

/// What the model is, without fetching weights: an object that starts with `model`, `revision`,
/// `model_type`, `family`, `task` and `components`, and goes on with the family's own facts.
Json describe_model(const ModelOptions& options);

struct PulledModel {
  std::string name;
  std::string revision;
  std::filesystem::path folder;
  std::vector<std::filesystem::path> files;
};

/// Fetches every file that load_model needs, so that it works offline.
PulledModel pull_model(const ModelOptions& options);

}  // namespace tapetum
