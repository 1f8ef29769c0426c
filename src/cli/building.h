#pragma once

#include <string>

#include "cli/commands.h"
#include "toolchain/build/recipe.h"

namespace tapetum::cli {

/// What `config` and `build` share.
struct RecipeArguments {
  std::string file;
  RecipeOverrides overrides;
};

struct ConfigArguments {
  RecipeArguments recipe;
  std::string task;
};

struct BuildArguments {
  RecipeArguments recipe;
  std::string submodel;
  bool use_cache = false;
  bool rebuild = false;
  bool no_analyze = false;
};

void run_config(const ConfigArguments& arguments, const CommonArguments& common, Console& console);
void run_build(const BuildArguments& arguments, const CommonArguments& common, Console& console);

}  // namespace tapetum::cli
