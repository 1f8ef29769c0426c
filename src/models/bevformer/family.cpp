#include "models/bevformer/family.h"

#include <nlohmann/json.hpp>

#include "models/bevformer/detector.h"
#include "models/bevformer/files.h"
#include "models/bevformer/schemas.h"
#include "models/bevformer/service.h"

namespace tapetum::bevformer {
namespace {

Json describe_source(ModelSource& source) {
  Json facts = {{"family", "BEVFormer"},
                {"task", kTask},
                {"components", Json::array({kImageRole, kBevRole})}};
  facts.update(describe_config(read_config(source.config())));
  return facts;
}

void fetch_files(ModelSource& source) {
  for (const PortableNetwork& network : portable_networks(source)) network.sources();
}

std::unique_ptr<Model> load_networks(ModelSource& source) {
  return std::make_unique<Networks>(source);
}

std::unique_ptr<Service> load_service(ModelSource& source, const ServiceOptions& options) {
  const StreamLimits limits = StreamLimits::from_environment();
  limits.check();
  return make_service(std::make_unique<Detector>(Detector::load(source), limits), options);
}

}  // namespace

Json describe_config(const Config& config) {
  Json defaults = Json::object();
  for (const auto& [name, field] : schema_of("request")["properties"].items()) {
    if (field.contains("default") && !field["default"].is_object())
      defaults[name] = field["default"];
  }
  return {{"task", kTask},
          {"cameras", kCameraNames},
          {"class_names", class_names()},
          {"camera_size", {config.camera_size.width, config.camera_size.height}},
          {"bev_size", config.bev_side},
          {"range_m", kReach},
          {"presets", Json::array({kSyntheticRig})},
          {"defaults", defaults}};
}

ModelFamily family() {
  return {.model_types = {kModelType},
          .describe = describe_source,
          .fetch = fetch_files,
          .load = load_networks,
          .serve = load_service,
          .portable_networks = portable_networks,
          .recognises = recognise};
}

}  // namespace tapetum::bevformer
