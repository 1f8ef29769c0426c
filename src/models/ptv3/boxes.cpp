#include "models/ptv3/boxes.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/error.h"

namespace tapetum::ptv3 {
namespace {

// The node's settings.
constexpr double kFarthest = 200;
constexpr float kLeastRotationNorm = 0.1F;
constexpr double kSuppressionReach = 10;
constexpr double kMostOverlap = 0.1;

struct Remapping {
  std::string_view from;
  std::string_view to;
  double least_area;
  double most_area;
};

/// The node's table has one entry, at [0][1]. Its comment says CAR to TRUCK, but the node indexes
/// it by Autoware's labels, where those are UNKNOWN and CAR.
constexpr std::array<Remapping, 1> kRemappings = {{{"UNKNOWN", "CAR", 12.1, 36}}};

std::string_view autoware_label_of(std::string_view name) {
  if (name == "TRAFFIC_CONE" || name == "BARRIER") return "HAZARD";
  for (const std::string_view label : {"CAR", "TRUCK", "BUS", "TRAILER", "MOTORCYCLE", "BICYCLE",
                                       "PEDESTRIAN", "ANIMAL", "HAZARD"}) {
    if (name == label) return label;
  }
  return "UNKNOWN";
}

void remap(Detection& detection) {
  const double area = detection.box.size[0] * detection.box.size[1];
  for (const auto& [from, to, least, most] : kRemappings) {
    if (detection.autoware_label != from || area < least || area > most) continue;
    detection.autoware_label = to;
    return;
  }
}

std::optional<Detection> decode_query(const Tables& heads, int64_t query, const Package& package,
                                      float threshold) {
  const auto at = [&](const char* head, int64_t row) {
    const Tensor& values = heads.at(head);
    return values.data<float>()[row * values.dim(2) + query];
  };
  const int64_t label = heads.at("query_labels").data<int64_t>()[query];
  if (label < 0 || label >= std::ssize(package.box_classes)) {
    fail<InferenceError>("the detection head gave the unknown label {}", label);
  }
  const float score = at("query_heatmap_score", label) / (1 + std::exp(-at("heatmap", label)));
  if (!(score >= threshold && score > 0)) return std::nullopt;

  const std::array size = {std::exp(at("dim", 0)), std::exp(at("dim", 1)), std::exp(at("dim", 2))};
  const std::array centre = {at("center", 0) * package.cell_size[0] + package.range[0],
                             at("center", 1) * package.cell_size[1] + package.range[1],
                             at("height", 0) - size[2] / 2};
  for (int axis = 0; axis < 3; ++axis) {
    const bool inside = centre[axis] >= package.centre_range[axis] &&
                        centre[axis] <= package.centre_range[axis + 3];
    if (!inside || !std::isfinite(size[axis])) return std::nullopt;
  }
  const std::string& name = package.box_classes[label];
  const bool is_round = name == "PEDESTRIAN" || name == "TRAFFIC_CONE";
  if (std::hypot(centre[0], centre[1]) >= kFarthest ||
      !(std::hypot(at("rot", 0), at("rot", 1)) >= (is_round ? 0 : kLeastRotationNorm))) {
    return std::nullopt;
  }
  Detection detection{.box = {{centre[0], centre[1], centre[2]},
                              {size[0], size[1], size[2]},
                              std::atan2(at("rot", 0), at("rot", 1))},
                      .score = score,
                      .label_id = static_cast<int>(label),
                      .autoware_label = autoware_label_of(name)};
  if (package.has_twist) detection.velocity = {at("vel", 0), at("vel", 1)};
  return detection;
}

bool hides(const Detection& better, const Detection& worse) {
  if ((better.autoware_label == "PEDESTRIAN") != (worse.autoware_label == "PEDESTRIAN"))
    return false;
  const double dx = better.box.centre[0] - worse.box.centre[0];
  const double dy = better.box.centre[1] - worse.box.centre[1];
  return dx * dx + dy * dy <= kSuppressionReach * kSuppressionReach &&
         ground_overlap(better.box, worse.box) > kMostOverlap;
}

/// The part of a convex polygon that is to the left of the line from `a` to `b`.
std::vector<Vector3> left_part(const std::vector<Vector3>& polygon, const Vector3& a,
                               const Vector3& b) {
  const auto side = [&](const Vector3& p) {
    return (b[0] - a[0]) * (p[1] - a[1]) - (b[1] - a[1]) * (p[0] - a[0]);
  };
  std::vector<Vector3> part;
  for (size_t i = 0; i < polygon.size(); ++i) {
    const Vector3& p = polygon[i];
    const Vector3& q = polygon[(i + 1) % polygon.size()];
    if (side(p) >= 0) part.push_back(p);
    if ((side(p) >= 0) == (side(q) >= 0)) continue;
    const double along = side(p) / (side(p) - side(q));
    part.push_back({p[0] + along * (q[0] - p[0]), p[1] + along * (q[1] - p[1]), 0});
  }
  return part;
}

}  // namespace

double ground_overlap(const Cuboid& first, const Cuboid& second) {
  const auto corners = first.corners();
  const auto edges = second.corners();
  std::vector<Vector3> shared(corners.begin(), corners.begin() + 4);
  for (int i = 0; i < 4; ++i) shared = left_part(shared, edges[i], edges[(i + 1) % 4]);
  double intersection = 0;
  for (size_t i = 0; i < shared.size(); ++i) {
    const Vector3& next = shared[(i + 1) % shared.size()];
    intersection += (shared[i][0] * next[1] - next[0] * shared[i][1]) / 2;
  }
  const double first_area = first.size[0] * first.size[1];
  const double second_area = second.size[0] * second.size[1];
  const double both = first_area + second_area - intersection;
  const bool is_negligible =
      std::min({first_area, second_area, intersection}) < 1e-6 || both < 0.01;
  return is_negligible ? 0 : intersection / both;
}

std::vector<Detection> decode_boxes(const Tables& heads, const Package& package, float threshold) {
  std::vector<Detection> ranked;
  for (int64_t query = 0; query < heads.at("query_labels").count(); ++query) {
    if (const auto found = decode_query(heads, query, package, threshold)) ranked.push_back(*found);
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const Detection& a, const Detection& b) { return a.score > b.score; });
  std::vector<Detection> kept;
  for (auto one = ranked.begin(); one != ranked.end(); ++one) {
    // As in the node, a box that is hidden itself still hides others.
    if (std::none_of(ranked.begin(), one,
                     [&](const Detection& other) { return hides(other, *one); }))
      remap(kept.emplace_back(*one));
  }
  return kept;
}

}  // namespace tapetum::ptv3
