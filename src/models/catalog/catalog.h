#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/json.h"
#include "models/common/model.h"

/// Any model that Tapetum knows, chosen by the `model_type` in its config.json.
/// All of these throw ModelError if the model cannot be found, read or recognised.
namespace tapetum {

std::unique_ptr<Model> load_model(const ModelOptions& options);

/// What the model is, from config.json alone: an object that starts with `model`, `revision`,
/// `model_type`, `family`, `task` and `components`, and goes on with the family's own facts.
Json describe_model(const ModelOptions& options);

struct PulledModel {
  std::string name;
  std::string revision;
  std::vector<std::filesystem::path> files;
};

/// Fetches every file that load_model needs, so that it works offline.
PulledModel pull_model(const ModelOptions& options);

}  // namespace tapetum
