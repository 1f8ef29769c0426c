#pragma once

#include <filesystem>
#include <string>

#include "base/json.h"
#include "models/common/model.h"
#include "toolchain/build/recipe.h"

namespace tapetum {

struct BuildOptions {
  Recipe recipe;
  /// Empty means a folder in the user's cache that is named after the sources and the recipe.
  std::filesystem::path folder;
  /// The one role to build, of a recipe that is for all.
  std::string submodel;
  /// Replaces whatever is there, even if it is up to date or is not ours.
  bool rebuild = false;
  bool analyse = true;
};

/// Writes an artifact for each network that the recipe selects, unless an up-to-date one is there.
/// docs/onnx-models.md describes the files and the report. Throws InputError for bad options,
/// ModelError for a bad model or a too-new artifact, and Error if files are in the way.
Json build_artifacts(const ModelOptions& model, const BuildOptions& options);

}  // namespace tapetum
