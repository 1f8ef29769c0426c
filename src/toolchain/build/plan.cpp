#include "toolchain/build/plan.h"

#include "base/text.h"
#include "models/catalog/catalog.h"
#include "toolchain/graph_model.h"

namespace tapetum {
namespace {

BuildPlan plan_lone_graph(const ModelOptions& options, Recipe recipe) {
  resolve_placement(options.session);
  const StoredGraph file = open_graph(options);
  recipe.exported = false;
  BuildPlan plan{.model = options.model};
  plan.networks.push_back(
      {recipe,
       {.role = recipe.role,
        .task = recipe.task,
        .sources = [file] { return file.files(); },
        .graph = [file, observer = options.observer] { return file.graph(observer); }}});
  return plan;
}

std::vector<PortableNetwork> networks_of(ModelSource& source) {
  try {
    return family_of(source).portable_networks(source);
  } catch (const AmbiguousModel& error) {
    // Only the user can settle it, and winml too calls that a usage error.
    throw InputError(error.what());
  }
}

}  // namespace

void BuildPlan::select(const std::string& role, const std::string& task) {
  if (role.empty() && task.empty()) return;
  // Optimum's name for what an encoder does, whatever it encodes.
  const auto is_wanted = [&](const std::string& own) {
    if (!role.empty()) return own == role;
    return own == task || (task == "feature-extraction" && own.ends_with(task));
  };
  std::vector<std::string> known;
  std::erase_if(networks, [&](const PlannedNetwork& planned) {
    const std::string& own = role.empty() ? planned.recipe.task : planned.recipe.role;
    if (!own.empty()) known.push_back(own);
    return !is_wanted(own);
  });
  if (networks.empty()) {
    fail<InputError>("{} has no network for the {} {}; it has {}", quote(model),
                     role.empty() ? "task" : "role", quote(role.empty() ? task : role),
                     known.empty() ? "only one" : join(known));
  }
}

BuildPlan plan_build(ModelOptions options, const Recipe& recipe) {
  if (options.model.empty() && options.graphs.empty()) {
    fail<InputError>("say which model, as in: -m Xenova/slimsam-77-uniform");
  }
  if (names_a_graph(options)) return plan_lone_graph(options, recipe);
  // Published fp16 graphs are often broken, so fp16 too is made from the exact weights.
  options.session.precision = Precision::kFp32;
  BuildPlan plan{.source = std::make_unique<ModelSource>(open_model(options))};
  const Repository& repository = plan.source->repository();
  plan.model = repository.name();
  plan.revision = repository.commit();
  if (plan.revision.empty() && options.graphs.empty()) plan.local_folder = repository.folder();
  for (PortableNetwork& network : networks_of(*plan.source)) {
    Recipe own = recipe;
    own.role = network.role;
    own.task = network.task;
    own.exported = !plan.source->has_graphs();
    plan.networks.push_back({std::move(own), std::move(network)});
  }
  plan.settings = plan.source->files();
  return plan;
}

std::vector<Recipe> make_recipes(const ModelOptions& options, const Recipe& base,
                                 const std::string& task) {
  Recipe wanted = base;
  if (!task.empty()) wanted.task = task;
  BuildPlan plan = plan_build(options, wanted);
  // The last network's task is the whole model's, and needs all those before it.
  if (task != plan.networks.back().recipe.task) plan.select("", task);
  std::vector<Recipe> recipes;
  recipes.reserve(plan.networks.size());
  for (const PlannedNetwork& planned : plan.networks) recipes.push_back(planned.recipe);
  return recipes;
}

}  // namespace tapetum
