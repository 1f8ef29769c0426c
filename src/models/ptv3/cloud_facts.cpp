#include "models/ptv3/cloud_facts.h"

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>

#include "models/common/decimal.h"
#include "models/ptv3/neighbours.h"
#include "models/ptv3/voxels.h"

namespace tapetum {
namespace {

std::vector<int64_t> count_pairs(const ptv3::Voxels& voxels,
                                 std::span<const sparse::Extent> extents) {
  const int stages = static_cast<int>(voxels.stage_counts.size());
  const std::vector<Tensor> tables =
      ptv3::find_stage_neighbours(voxels.codes, stages, extents, Workers(), ptv3::TableMemory());
  std::vector<int64_t> counts(stages);
  for (int stage = 0; stage < stages; ++stage) {
    const auto rows = tables[stage].values<int32_t>();
    counts[stage] = std::count_if(rows.begin(), rows.end(), [](int32_t row) { return row >= 0; });
  }
  return counts;
}

}  // namespace

Json describe_cloud(const PointCloud& cloud) {
  constexpr float kFar = std::numeric_limits<float>::infinity();
  std::array least = {kFar, kFar, kFar, kFar};
  std::array most = {-kFar, -kFar, -kFar, -kFar};
  int64_t finite = 0;
  for (const CloudPoint& point : cloud.points) {
    if (!is_finite(point)) continue;
    ++finite;
    const std::array values = {point.x, point.y, point.z, point.intensity};
    for (size_t i = 0; i < values.size(); ++i) {
      least[i] = std::min(least[i], values[i]);
      most[i] = std::max(most[i], values[i]);
    }
  }
  const auto listed = [&](std::span<const float> numbers) {
    return finite == 0 ? Json() : Json(shortest_decimals(numbers));
  };
  const ptv3::Package package;
  const ptv3::Voxels voxels = ptv3::voxelise(cloud.points, package);
  return {{"format", cloud.format},
          {"points", cloud.points.size()},
          {"finite_points", finite},
          {"fields", cloud.fields},
          {"min_xyz", listed(std::span(least).first(3))},
          {"max_xyz", listed(std::span(most).first(3))},
          {"intensity_range", cloud.has_intensity ? listed(std::array{least[3], most[3]}) : Json()},
          {"points_in_range", voxels.points_in_range},
          {"stage_counts", voxels.stage_counts},
          {"clipped", voxels.occupied > voxels.stage_counts[0]},
          {"neighbour_pairs",
           {{"alias-first", count_pairs(voxels, package.extents())},
            {"exact", count_pairs(voxels, {})}}},
          {"warnings", cloud.warnings}};
}

}  // namespace tapetum
