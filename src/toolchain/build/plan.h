#pragma once

#include <memory>
#include <vector>

#include "models/common/family.h"
#include "toolchain/build/recipe.h"

namespace tapetum {

struct PlannedNetwork {
  /// Resolved: it has the network's role and task.
  Recipe recipe;
  PortableNetwork network;
};

/// What `config` and `build` work from: a model's networks, each with its recipe.
struct BuildPlan {
  std::string model;
  std::string revision;
  /// The folder that the graphs were looked for in, if it is one of the user's.
  std::filesystem::path local_folder;
  /// config.json and the like, which an artifact carries along.
  std::vector<std::filesystem::path> settings;
  std::vector<PlannedNetwork> networks;
  /// What the networks read from. Null for a lone graph.
  std::unique_ptr<ModelSource> source;

  /// Keeps the networks that `role`, or else `task`, selects; all if both are empty. Throws
  /// InputError if none is left.
  void select(const std::string& role, const std::string& task);
};

/// Applies `recipe`, but for its role and task, to each network of a model or to one ONNX file.
/// Fetches published graphs, and no checkpoint. Throws InputError if the graphs are ambiguous.
BuildPlan plan_build(ModelOptions options, const Recipe& recipe);

/// A recipe for each network that `task` needs; empty means the model's own task.
std::vector<Recipe> make_recipes(const ModelOptions& options, const Recipe& base,
                                 const std::string& task);

}  // namespace tapetum
