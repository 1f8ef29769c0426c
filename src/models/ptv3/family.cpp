#include "models/ptv3/family.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "models/common/decimal.h"
#include "models/ptv3/network/made_up.h"
#include "models/ptv3/serving/service.h"

namespace tapetum {
namespace ptv3 {
namespace {

constexpr std::array<std::string_view, 3> kStems = {"ptv3_encoder", "ptv3_seg3d_head",
                                                    "ptv3_det3d_head"};

std::string graph_name(Role role) { return fmt::format("{}.onnx", kStems[role]); }

std::vector<Role> roles_of(const ModelSource& source) {
  std::vector<Role> roles = {kEncoder, kSegmentationHead};
  if (variant_detects(source.options())) roles.push_back(kDetectionHead);
  return roles;
}

bool lists(ModelSource& source, Role role) {
  const auto& files = source.onnx_files();
  return std::any_of(files.begin(), files.end(),
                     [&](const RepositoryFile& file) { return file.name == graph_name(role); });
}

/// Autoware's packages have no config.json.
bool recognises(ModelSource& source) {
  const auto& graphs = source.options().graphs;
  if (!graphs.empty()) return graphs.contains(std::string(kRoles[kSegmentationHead]));
  return lists(source, kEncoder) || lists(source, kSegmentationHead);
}

Package read_package(ModelSource& source) {
  const auto file = [&](Role role) {
    return source.file(fmt::format("ml_package_{}.param.yaml", kStems[role]));
  };
  const bool with_boxes = variant_detects(source.options());
  if (with_boxes && source.options().graphs.empty() && !lists(source, kDetectionHead)) {
    fail<ModelError>("{} has no {}; without a detection head, ask for the variant seg",
                     quote(source.repository().name()), graph_name(kDetectionHead));
  }
  Package package;
  package.read_encoder(file(kEncoder));
  package.read_segmentation(file(kSegmentationHead));
  if (with_boxes) package.read_detection(file(kDetectionHead));
  return package;
}

StoredGraph stored_graph(ModelSource& source, Role role) {
  StoredGraph graph = source.options().graphs.empty() ? source.open_graph(graph_name(role))
                                                      : source.named_graph(kRoles[role]);
  source.keep(graph);
  return graph;
}

Json describe_package(ModelSource& source) {
  const Package package = read_package(source);
  Json components = Json::array();
  for (const Role role : roles_of(source)) components.push_back(kRoles[role]);
  return {{"family", "PTv3"},
          {"task", PTv3::kTask},
          {"components", components},
          {"format", "onnx"},
          {"point_cloud_range", shortest_decimals(package.range)},
          {"voxel_size", shortest_decimals(package.voxel_size)},
          {"encoder_channels", package.channels},
          {"class_names", package.point_classes},
          {"detection_class_names",
           variant_detects(source.options()) ? Json(package.box_classes) : Json()}};
}

void fetch_package(ModelSource& source) {
  read_package(source);
  for (const Role role : roles_of(source)) stored_graph(source, role);
}

std::vector<PortableNetwork> refuse_to_port(ModelSource& source) {
  fail<ModelError>(
      "{} is already ONNX, with Autoware's operators, and is used as it is; there is nothing to "
      "build",
      quote(source.repository().name()));
}

std::unique_ptr<Model> make_up(const ModelOptions& options) {
  const auto graph_of = [](Role role) {
    return std::pair(made_up_network(role, {}), graph_name(role));
  };
  return std::make_unique<PTv3>(Package(), ModelIdentity{options.model}, options, graph_of);
}

}  // namespace

PTv3 load_package(ModelSource& source) {
  const Repository& repository = source.repository();
  if (!recognises(source)) {
    fail<ModelError>("{} is not a PTv3: it has no {}", quote(repository.name()),
                     graph_name(kEncoder));
  }
  const Package package = read_package(source);
  // Compiling the encoder claims the device, which a head that cannot be had should not cost.
  if (!source.options().random_weights) fetch_package(source);
  return {package, {repository.name(), repository.commit()}, source.options(), [&](Role role) {
            if (source.options().random_weights)
              return std::pair(made_up_network(role, package), graph_name(role));
            const StoredGraph stored = stored_graph(source, role);
            return std::pair(stored.graph(source.options().observer), stored.name());
          }};
}

ModelFamily family() {
  return {.model_types = {"ptv3"},
          .describe = describe_package,
          .fetch = fetch_package,
          .load = [](ModelSource& source) -> std::unique_ptr<Model> {
            return std::make_unique<PTv3>(load_package(source));
          },
          .serve = [](ModelSource& source,
                      const ServiceOptions&) { return make_service(load_package(source)); },
          .portable_networks = refuse_to_port,
          .recognises = recognises,
          .has_variants = true,
          .published_as = PTv3::kDefaultModel,
          .make_up = make_up};
}

}  // namespace ptv3

PTv3 PTv3::from_pretrained(const ModelOptions& options) {
  ptv3::variant_detects(options);  // A mistyped variant should not cost a download.
  ModelSource source(options, kDefaultModel);
  return ptv3::load_package(source);
}

}  // namespace tapetum
