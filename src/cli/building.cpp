#include "cli/building.h"

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "cli/output_guard.h"
#include "cli/summaries.h"
#include "hub/folders.h"
#include "toolchain/build/build.h"
#include "toolchain/build/plan.h"

namespace tapetum::cli {
namespace {

namespace fs = std::filesystem;

Recipe recipe_from(const RecipeArguments& arguments, const CommonArguments& common) {
  RecipeOverrides overrides = arguments.overrides;
  overrides.precision = common.model.session.precision;
  return read_recipe(arguments.file, overrides, common.model.observer);
}

/// Empty if there is none.
std::string only_output(const CommonArguments& common) {
  if (common.outputs.size() > 1) fail<InputError>("-o is given more than once");
  return common.outputs.empty() ? "" : common.outputs.front();
}

void save_recipes(const std::vector<Recipe>& recipes, const fs::path& output, OutputGuard guard,
                  std::string& summary) {
  std::vector<fs::path> paths;
  for (const Recipe& recipe : recipes) {
    fs::path& path = paths.emplace_back(output);
    if (recipes.size() > 1) {
      path.replace_filename(output.stem().native() + "_" + recipe.role +
                            output.extension().native());
    }
    guard.claim(path, recipe.role, true);
  }
  std::error_code ignored;  // Writing says why, if it matters.
  fs::create_directories(output.parent_path(), ignored);
  for (size_t i = 0; i < paths.size(); ++i) {
    write_file_atomically(paths[i], dump_json(to_json(recipes[i]), 2) + '\n');
    summary += fmt::format("saved {}\n", printable(paths[i].native()));
  }
}

}  // namespace

void run_config(const ConfigArguments& arguments, const CommonArguments& common, Console& console) {
  const std::string output = only_output(common);
  if (!output.empty() && !to_lower(output).ends_with(".json")) {
    fail<InputError>("-o {} must end in .json: this command saves recipes", quote(output));
  }
  const std::vector<Recipe> recipes = make_recipes(
      common.model, recipe_from(arguments.recipe, common), to_lower(trim(arguments.task)));
  std::string summary;
  if (!output.empty()) {
    save_recipes(recipes, output, OutputGuard({&arguments.recipe.file, 1}, common.overwrite),
                 summary);
  }
  if (common.json || output.empty()) {
    for (const Recipe& recipe : recipes) {
      console.print(dump_json(to_json(recipe), common.json ? -1 : 2) + '\n');
    }
  } else if (!console.quiet()) {
    console.print(summary);
  }
}

void run_build(const BuildArguments& arguments, const CommonArguments& common, Console& console) {
  const std::string folder = only_output(common);
  if (folder.empty() != arguments.use_cache) {
    fail<InputError>("say where to build with either -o FOLDER or --use-cache");
  }
  const BuildOptions options = {.recipe = recipe_from(arguments.recipe, common),
                                .folder = expand_home(folder),
                                .submodel = arguments.submodel,
                                .rebuild = common.overwrite || arguments.rebuild,
                                .analyse = !arguments.no_analyze};
  console.status("Building");
  const Json report = build_artifacts(common.model, options);
  if (common.json) {
    console.print(dump_json(report) + '\n');
  } else if (!console.quiet()) {
    console.print(summarise_facts(report));
  }
}

}  // namespace tapetum::cli
