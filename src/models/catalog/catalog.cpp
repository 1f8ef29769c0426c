#include "models/catalog/catalog.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "models/sam/family.h"
#include "models/sam/sam.h"

namespace tapetum {
namespace {

/// A new model is registered here.
std::vector<ModelFamily> families() { return {sam::family()}; }

ModelFamily family_of(const ModelSource& source) {
  const std::string type = source.model_type();
  std::vector<std::string> known;
  for (const ModelFamily& family : families()) {
    if (family.loads(type)) return family;
    known.insert(known.end(), family.model_types.begin(), family.model_types.end());
  }
  fail<ModelError>("{} is a model of type {}, which Tapetum cannot run; the types it runs are {}",
                   quote(source.repository().name()), quote(type), join(known));
}

}  // namespace

std::unique_ptr<Model> load_model(const ModelOptions& options) {
  ModelSource source(options, Sam::kDefaultModel);
  return family_of(source).load(source);
}

Json describe_model(const ModelOptions& options) {
  const ModelSource source(options, Sam::kDefaultModel);
  const std::string& commit = source.repository().commit();
  Json description = {{"model", source.repository().name()},
                      {"revision", commit.empty() ? Json() : Json(commit)},
                      {"model_type", source.model_type()}};
  description.update(family_of(source).describe(source.config()));
  return description;
}

PulledModel pull_model(const ModelOptions& options) {
  ModelSource source(options, Sam::kDefaultModel);
  family_of(source).fetch(source);
  return {source.repository().name(), source.repository().commit(), source.files()};
}

}  // namespace tapetum
