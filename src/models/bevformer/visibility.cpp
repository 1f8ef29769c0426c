#include "models/bevformer/visibility.h"

#include <algorithm>
#include <optional>

namespace tapetum::bevformer {
namespace {

using Pillar = std::array<float, 2 * kPillarPoints>;

struct Sighting {
  int64_t cell;
  int64_t view;
  int camera;
  Pillar pillar;
};

/// Where a pillar's points are in the padded image, if any of them is inside it.
std::optional<Pillar> sight(const Projection& projection, double x, double y, Size size) {
  constexpr double kNearest = 1e-5;
  // Points behind a camera land very far away. Here they are as far out of any offset's reach, and
  // still fit half precision.
  constexpr double kFarthest = 1000;
  constexpr double kRise = (kCeiling - kFloor - 1) / (kPillarPoints - 1);
  const Vector3 lowest = projection({x, y, kFloor + 0.5});
  const Vector3 next = projection({x, y, kFloor + 0.5 + kRise});
  Pillar pillar{};
  bool inside = false;
  for (int64_t point = 0; point < kPillarPoints; ++point) {
    const auto along = [&](int axis) { return lowest[axis] + point * (next[axis] - lowest[axis]); };
    const double depth = std::max(along(2), kNearest);
    const double u = along(0) / (depth * size.width);
    const double v = along(1) / (depth * size.height);
    inside = inside || (depth > kNearest && u > 0 && u < 1 && v > 0 && v < 1);
    pillar[2 * point] = std::clamp(u, -kFarthest, kFarthest);
    pillar[2 * point + 1] = std::clamp(v, -kFarthest, kFarthest);
  }
  return inside ? std::optional(pillar) : std::nullopt;
}

}  // namespace

Visibility find_visibility(const PerCamera<Projection>& projections, const Config& config) {
  const int64_t side = config.bev_side;
  const Size size = config.input_size();
  const auto metres = [&](int64_t index) { return kReach * ((2.0 * index + 1) / side - 1); };
  Visibility visibility;
  std::vector<Sighting> sightings;
  int64_t views = 1;
  for (int64_t cell = 0; cell < config.cells(); ++cell) {
    int64_t seen = 0;
    for (int camera = 0; camera < kCameras; ++camera) {
      const auto pillar =
          sight(projections[camera], metres(cell % side), metres(cell / side), size);
      if (!pillar) continue;
      sightings.push_back({cell, seen++, camera, *pillar});
      ++visibility.visible_cells[camera];
    }
    views = std::max(views, seen);
    if (seen == 0) ++visibility.unseen_cells;
  }
  visibility.cameras = Tensor(DType::kInt32, {config.cells(), views});
  visibility.anchors = Tensor::zeros(DType::kFloat32, {config.cells(), views, kPillarPoints, 2});
  std::fill_n(visibility.cameras.mutable_data<int32_t>(), visibility.cameras.count(), -1);
  for (const auto& [cell, view, camera, pillar] : sightings) {
    const int64_t slot = cell * views + view;
    visibility.cameras.mutable_data<int32_t>()[slot] = camera;
    std::ranges::copy(pillar, visibility.anchors.mutable_data<float>() + slot * pillar.size());
  }
  return visibility;
}

}  // namespace tapetum::bevformer
