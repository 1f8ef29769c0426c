#pragma once

#include <filesystem>
#include <string>

#include "base/json.h"
#include "base/observer.h"
#include "compiler/precision.h"

namespace tapetum {

inline constexpr int kRecipeVersion = 1;

/// How to build one of a model's networks. It names no model and no machine. Stored in winml's
/// form, which docs/onnx-models.md describes.
struct Recipe {
  /// Either may be empty. With neither, the recipe is for every network.
  std::string role;
  std::string task;
  /// Says that the network comes from a checkpoint, and not from a published graph.
  bool exported = false;
  /// kFp32 or kFp16.
  Precision precision = Precision::kFp32;
  bool optimise = true;

  bool operator==(const Recipe&) const = default;
};

/// What the command line says, which outranks a recipe.
struct RecipeOverrides {
  /// kAuto leaves it to the recipe.
  Precision precision = Precision::kAuto;
  bool no_quant = false;
  bool no_compile = false;
  bool no_optimize = false;
};

/// Reads one of our recipes or of winml's; an empty path gives the defaults. Warns of keys that
/// have no effect. Throws InputError, naming the key, for a request that cannot be met.
Recipe read_recipe(const std::filesystem::path& path, const RecipeOverrides& overrides = {},
                   const Observer& observer = {});

Json to_json(const Recipe& recipe);

}  // namespace tapetum
