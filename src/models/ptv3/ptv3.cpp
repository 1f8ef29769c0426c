#include "models/ptv3/ptv3.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "backends/cpu/planning_clock.h"
#include "base/environment.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "models/common/decimal.h"
#include "models/common/made_up.h"
#include "models/ptv3/buckets.h"
#include "models/ptv3/network/made_up.h"

namespace tapetum {
namespace ptv3 {
namespace {

std::vector<Tensor> inputs_for(const Session& session, const Tables& tables) {
  std::vector<Tensor> inputs;
  for (const Port& port : session.inputs()) inputs.push_back(tables.at(port.name));
  return inputs;
}

void run_into(Tables& tables, const Session& session, const Cancellation* cancellation) {
  std::vector<Tensor> outputs =
      session.run(inputs_for(session, tables), {.cancellation = cancellation});
  for (size_t i = 0; i < outputs.size(); ++i)
    tables[session.outputs()[i].name] = std::move(outputs[i]);
}

/// Empty if the intensities are as the scale says.
std::string doubt_intensities(const PointCloud& cloud, float scale) {
  if (cloud.points.empty()) return "";
  if (!cloud.has_intensity)
    return "the cloud has no intensity, so 0 stands in; expect worse labels";
  float least = 0;
  float most = 0;
  bool has_fractions = false;
  for (const CloudPoint& point : cloud.points) {
    least = std::min(least, point.intensity);
    most = std::max(most, point.intensity);
    has_fractions |= point.intensity > 0 && point.intensity < 1;
  }
  const bool is_too_dim = scale >= 100 && most <= 1 && has_fractions;
  if (least >= 0 && most <= scale && !is_too_dim) return "";
  return fmt::format(
      "the intensities run from {} to {}, but are read as from 0 to {}; set intensity_scale to the "
      "sensor's largest, such as 1 or 65535",
      least, most, scale);
}

void check_capacities(const Voxels& voxels) {
  for (size_t stage = 1; stage < std::min(voxels.stage_counts.size(), kCapacities.size());
       ++stage) {
    if (voxels.stage_counts[stage] <= kCapacities[stage]) continue;
    fail<InputError>(
        "the cloud overflows: stage {} has {} voxels, and its capacity is {}; is it in metres, and "
        "free of scattered noise?",
        stage, voxels.stage_counts[stage], kCapacities[stage]);
  }
}

}  // namespace

bool variant_detects(const ModelOptions& options) {
  const bool is_given = !options.variant.empty();
  const std::string variant =
      is_given ? options.variant : environment("PTV3_VARIANT").value_or("seg_det");
  if (variant == "seg" || variant == "seg_det") return variant == "seg_det";
  fail<InputError>("{} must be 'seg_det' or 'seg', not {}", is_given ? "variant" : "PTV3_VARIANT",
                   quote(variant));
}

}  // namespace ptv3

PTv3::PTv3(ptv3::Package package, ModelIdentity identity, const ModelOptions& options,
           const std::function<std::pair<Graph, std::string>(ptv3::Role)>& graph_of)
    : package_(std::make_shared<const ptv3::Package>(std::move(package))),
      identity_(std::move(identity)),
      grids_{package_->extents()},
      workers_(options.session.threads) {
  SessionOptions session = options.session;
  if (session.precision == Precision::kAuto)
    session.precision = fastest_precision(Precision::kBf16, session);
  if (resolve_placement(session).device == tenstorrent::kDevice) {
    session = tenstorrent::with_buckets(tenstorrent::with_card_variables(session, "PTV3"),
                                        ptv3::capacity_buckets(*package_));
  }
  const bool with_boxes = ptv3::variant_detects(options);
  for (const ptv3::Role role : {ptv3::kEncoder, ptv3::kSegmentationHead, ptv3::kDetectionHead}) {
    if (role == ptv3::kDetectionHead && !with_boxes) break;
    throw_if_cancelled(options.observer.cancellation);
    auto [graph, file] = graph_of(role);
    graph = ptv3::bind(graph, role, file, *package_, grids_);
    const SessionOptions own =
        role == ptv3::kEncoder ? with_resident_outputs(session, graph) : session;
    sessions_.emplace_back(std::move(graph), own);
  }
  identity_.precision = sessions_[0].placement().precision;
}

PTv3::Frame PTv3::prepare(PointCloud cloud, const ptv3::Options& options) const {
  const Stopwatch watch;
  const bool is_exact = options.neighbour_mode == ptv3::NeighbourMode::kExact;
  if (is_exact && grids_.fixed) {
    fail<InputError>(
        "neighbour_mode cannot be 'exact': these graphs find neighbours in their own way");
  }
  Frame frame{.result = {identity_, package_, options}, .cancellation = options.cancellation};
  ptv3::Result& result = frame.result;
  result.options.cancellation = nullptr;
  result.warnings = cloud.warnings;
  if (std::string doubt = ptv3::doubt_intensities(cloud, options.intensity_scale); !doubt.empty())
    result.warnings.push_back(std::move(doubt));

  frame.points = std::move(cloud.points);
  const int64_t finite = std::count_if(frame.points.begin(), frame.points.end(), is_finite);
  if (options.pose != Pose()) {
    for (CloudPoint& point : frame.points) point = moved(point, options.pose);
  }
  const Workers workers = workers_.cancelled_by(options.cancellation);
  const ptv3::Voxels& voxels = frame.voxels = ptv3::voxelise(frame.points, *package_, workers);
  const int64_t count = voxels.stage_counts[0];
  result.frame = {cloud.format,           std::ssize(frame.points), finite,
                  voxels.points_in_range, voxels.stage_counts,      voxels.occupied > count};
  if (result.frame.clipped) {
    result.warnings.push_back(fmt::format(
        "the cloud has {} voxels, and only the first {} are labelled", voxels.occupied, count));
  }
  if (count < options.min_voxels) {
    result.rejected = fmt::format("the cloud has {} voxels in range, fewer than min_voxels ({})",
                                  count, options.min_voxels);
    frame.voxels = {};
  } else if (count > 0) {
    ptv3::check_capacities(voxels);
    frame.tables =
        ptv3::make_tables(frame.points, voxels, options.intensity_scale, workers, memory_);
    ptv3::add_neighbours(frame.tables, voxels,
                         std::span(grids_.extents).first(is_exact ? 0 : grids_.extents.size()),
                         workers, memory_);
  }
  result.timing.preprocess = watch.elapsed_ms();
  return frame;
}

ptv3::Result PTv3::finish(Frame frame) const {
  Stopwatch watch;
  ptv3::Result& result = frame.result;
  ptv3::Tables& tables = frame.tables;
  const bool runs = !tables.empty();
  const bool with_boxes = detects() && result.options.run_detection;
  if (runs) {
    const double planned_before = cpu::planning_ms();
    ptv3::run_into(tables, sessions_[ptv3::kEncoder], frame.cancellation);
    ptv3::run_into(tables, sessions_[ptv3::kSegmentationHead], frame.cancellation);
    if (with_boxes) ptv3::run_into(tables, sessions_[ptv3::kDetectionHead], frame.cancellation);
    if (tables["pred_labels"].count() != result.frame.stage_counts[0] ||
        tables["pred_probs"].shape() !=
            Shape{result.frame.stage_counts[0], std::ssize(package_->point_classes)}) {
      fail<InferenceError>(
          "the segmentation head did not give a row for each voxel and a column for each class");
    }
    result.timing.device = watch.lap_ms();
    result.timing.planning = cpu::planning_ms() - planned_before;
  }
  ptv3::label_points(result, frame.points, frame.voxels, tables["pred_labels"],
                     tables["pred_probs"], workers_);
  if (with_boxes) {
    result.detections = runs ? ptv3::decode_boxes(tables, *package_, result.options.score_threshold)
                             : std::vector<ptv3::Detection>();
  }
  result.timing.postprocess = watch.elapsed_ms();
  return std::move(result);
}

void PTv3::warm_up(const Cancellation* cancellation) const {
  predict(ptv3::made_up_scan(*package_, 2), {.min_voxels = 0, .cancellation = cancellation});
}

Json PTv3::facts() const {
  return {{"task", kTask},
          {"variant", detects() ? "seg_det" : "seg"},
          {"prompt_kinds", Json::array()},
          {"class_names", package_->point_classes},
          {"detection_class_names", detects() ? Json(package_->box_classes) : Json()},
          {"point_cloud_range", shortest_decimals(package_->range)},
          {"voxel_size", shortest_decimals(package_->voxel_size)},
          {"capacities", ptv3::kCapacities},
          {"defaults", ptv3::to_json(ptv3::Options())}};
}

std::vector<Component> PTv3::components() const {
  Frame frame = prepare(ptv3::made_up_scan(*package_, 64), {.min_voxels = 0});
  for (int stage = 0; stage < package_->stages(); ++stage) {
    const std::string name = ptv3::features_name(stage);
    frame.tables[name] =
        made_up_tensor(name, {frame.voxels.stage_counts[stage], package_->channels[stage]});
  }
  std::vector<Component> components;
  components.reserve(sessions_.size());
  for (const Session& session : sessions_) {
    components.push_back({std::string(ptv3::kRoles[components.size()]), session,
                          ptv3::inputs_for(session, frame.tables)});
  }
  return components;
}

}  // namespace tapetum
