#include "models/catalog/catalog.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "models/bevformer/family.h"
#include "models/common/service.h"
#include "models/ptv3/family.h"
#include "models/sam/family.h"
#include "models/sam/sam.h"
#include "models/sam3/family.h"

namespace tapetum {
namespace {

/// A new model is registered here.
std::vector<ModelFamily> families() {
  return {sam::family(), sam3::family(), ptv3::family(), bevformer::family()};
}

}  // namespace

ModelFamily family_of(ModelSource& source) {
  for (const ModelFamily& family : families()) family.claim_if_recognised(source);
  const std::string type = source.model_type();
  const auto checked = [&](const ModelFamily& family) {
    const std::string& variant = source.options().variant;
    if (variant.empty() || family.has_variants) return family;
    fail<InputError>("{} has no variant {}", quote(source.repository().name()), quote(variant));
  };
  std::vector<std::string> known;
  for (const ModelFamily& family : families()) {
    if (family.loads(source)) return checked(family);
    known.insert(known.end(), family.model_types.begin(), family.model_types.end());
  }
  fail<ModelError>("{} is a model of type {}, which Tapetum cannot run; the types it runs are {}",
                   quote(source.repository().name()), quote(type), join(known));
}

ModelSource open_model(const ModelOptions& options) { return {options, Sam::kDefaultModel}; }

std::unique_ptr<Model> load_model(const ModelOptions& options) {
  for (const ModelFamily& family : families()) {
    if (options.random_weights && family.make_up != nullptr &&
        to_lower(options.model) == to_lower(family.published_as)) {
      return family.make_up(options);
    }
  }
  ModelSource source = open_model(options);
  return family_of(source).load(source);
}

std::unique_ptr<Service> load_service(const ModelOptions& model, const ServiceOptions& options) {
  ModelSource source = open_model(model);
  std::unique_ptr<Service> service = family_of(source).serve(source, options);
  const Placement placement = resolve_placement(model.session);
  service->device = placement.device;
  service->provider = placement.provider;
  return service;
}

Json describe_model(const ModelOptions& options) {
  ModelSource source = open_model(options);
  const ModelFamily family = family_of(source);
  const std::string& commit = source.repository().commit();
  Json description = {{"model", source.repository().name()},
                      {"revision", commit.empty() ? Json() : Json(commit)},
                      {"model_type", source.model_type()}};
  description.update(family.describe(source));
  return description;
}

PulledModel pull_model(const ModelOptions& options) {
  ModelSource source = open_model(options);
  family_of(source).fetch(source);
  return {source.repository().name(), source.repository().commit(), source.repository().folder(),
          source.files()};
}

}  // namespace tapetum
