#include "models/ptv3/voxels.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "models/ptv3/neighbours.h"
#include "models/ptv3/z_order.h"

namespace tapetum::ptv3 {
namespace {

Tensor counting(int64_t count, const TableMemory& memory) {
  Tensor numbers = memory.take(DType::kInt64, {count});
  std::iota(numbers.mutable_data<int64_t>(), numbers.mutable_data<int64_t>() + count, 0);
  return numbers;
}

/// The codes of a stage, and where each begins among those of the stage before.
struct Level {
  std::vector<int64_t> codes;
  std::vector<int64_t> starts;
};

Level pooled(const std::vector<int64_t>& codes, int64_t* clusters) {
  Level level{std::vector<int64_t>(codes.size()), std::vector<int64_t>(codes.size() + 1)};
  int64_t last = -1;
  for (int64_t i = 0; i < std::ssize(codes); ++i) {
    last += i == 0 || codes[i] >> 3 != codes[i - 1] >> 3 ? 1 : 0;
    level.codes[last] = codes[i] >> 3;
    level.starts[last + 1] = i + 1;
    clusters[i] = last;
  }
  level.codes.resize(last + 1);
  level.starts.resize(last + 2);
  return level;
}

/// Where a stage's voxels are, and their codes, order and ranks along both curves.
struct Serialisation {
  Tensor coordinates;
  Tensor codes;
  Tensor order;
  Tensor inverse;
};

Serialisation serialise(const std::vector<int64_t>& codes, const TableMemory& memory) {
  const int64_t count = std::ssize(codes);
  const auto pair = [&] { return memory.take(DType::kInt64, {2, count}); };
  Serialisation made{memory.take(DType::kInt32, {count, 3}), pair(), pair(), pair()};
  int32_t* coordinate = made.coordinates.mutable_data<int32_t>();
  int64_t* const both = made.codes.mutable_data<int64_t>();
  for (int64_t i = 0; i < count; ++i) {
    coordinate = std::copy_n(coordinates_of(codes[i]).begin(), 3, coordinate);
    both[i] = codes[i];
    both[count + i] = transposed_code(codes[i]);
  }
  for (const int64_t curve : {int64_t{0}, count}) {
    int64_t* const order = made.order.mutable_data<int64_t>() + curve;
    int64_t* const inverse = made.inverse.mutable_data<int64_t>() + curve;
    sparse::argsort({both + curve, codes.size()}, order);
    for (int64_t rank = 0; rank < count; ++rank) inverse[order[rank]] = rank;
  }
  return made;
}

Tensor features_of(std::span<const CloudPoint> points, const Voxels& voxels, float scale,
                   const TableMemory& memory) {
  // A NaN, or a mark for "no reading" that overflows a norm, would spread through attention to
  // every point.
  constexpr float kBrightest = 1e6F;
  Tensor features = memory.take(DType::kFloat32, {std::ssize(voxels.firsts), 4});
  float* next = features.mutable_data<float>();
  for (const int32_t first : voxels.firsts) {
    const auto& [x, y, z, intensity] = points[first];
    const float brightness = std::abs(intensity / scale) <= kBrightest ? intensity / scale : 0;
    next = std::copy_n(std::array{x, y, z, brightness}.begin(), 4, next);
  }
  return features;
}

std::string grid_alias(int stage) { return fmt::format("point_grid_coord_{}", stage); }

/// Each point's code, or kOutOfRange.
std::vector<int64_t> codes_of(std::span<const CloudPoint> points, const Package& package,
                              const Workers& workers) {
  const std::array first = {package.first_voxel(0), package.first_voxel(1), package.first_voxel(2)};
  std::vector<int64_t> codes(points.size());
  workers.for_ranges(std::ssize(points), 8192, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const std::array at = {points[i].x, points[i].y, points[i].z};
      const auto within = [&](int a) {
        return at[a] >= package.range[a] && at[a] < package.range[a + 3];
      };
      // A true division in single precision, as in the node: any other rounds some points
      // differently.
      const auto voxel = [&](int a) {
        return static_cast<int32_t>(std::floor(at[a] / package.voxel_size[a]) - first[a]);
      };
      const bool inside = within(0) && within(1) && within(2);
      codes[i] = inside ? z_order(voxel(0), voxel(1), voxel(2)) : kOutOfRange;
    }
  });
  return codes;
}

}  // namespace

Voxels voxelise(std::span<const CloudPoint> points, const Package& package,
                const Workers& workers) {
  const std::vector<int64_t> codes = codes_of(points, package, workers);
  std::vector<int64_t> order(codes.size());
  sparse::argsort(codes, order.data());
  const auto inside = std::span(order).subspan(std::count(codes.begin(), codes.end(), kOutOfRange));

  // One more place than fits, which the points that begin no voxel overwrite.
  const size_t places = std::min<size_t>(inside.size(), kCapacities[0]) + 1;
  Voxels voxels{.codes = std::vector<int64_t>(places),
                .firsts = std::vector<int32_t>(places),
                .of_point = std::vector(points.size(), kOutOfRange),
                .points_in_range = std::ssize(inside),
                .stage_counts = std::vector<int64_t>(package.stages())};
  int64_t occupied = 0;
  int64_t previous = kOutOfRange;
  for (const int64_t i : inside) {
    const int64_t next = std::min(occupied, kCapacities[0]);
    voxels.codes[next] = codes[i];
    voxels.firsts[next] = static_cast<int32_t>(i);
    occupied += codes[i] != previous ? 1 : 0;
    voxels.of_point[i] = occupied <= kCapacities[0] ? static_cast<int32_t>(occupied - 1) : kClipped;
    previous = codes[i];
  }
  voxels.occupied = occupied;
  voxels.codes.resize(std::min(occupied, kCapacities[0]));
  voxels.firsts.resize(voxels.codes.size());
  for (int stage = 0; stage < package.stages(); ++stage) {
    int64_t count = 0;
    previous = kOutOfRange;
    for (const int64_t code : voxels.codes)
      count += (code ^ std::exchange(previous, code)) >> (3 * stage) != 0 ? 1 : 0;
    voxels.stage_counts[stage] = count;
  }
  return voxels;
}

Tables make_tables(std::span<const CloudPoint> points, const Voxels& voxels, float intensity_scale,
                   const Workers& workers, const TableMemory& memory) {
  Tables tables = {{"feat", features_of(points, voxels, intensity_scale, memory)}};
  const int stages = static_cast<int>(voxels.stage_counts.size());
  std::vector<Level> levels = {{voxels.codes, {}}};
  for (int stage = 1; stage < stages; ++stage) {
    Tensor clusters = memory.take(DType::kInt64, {std::ssize(levels.back().codes)});
    levels.push_back(pooled(levels.back().codes, clusters.mutable_data<int64_t>()));
    const Tensor starts = Tensor::vector(levels.back().starts);
    tables[clusters_name(stage - 1)] = tables[pooling_name(stage, "cluster")] = clusters;
    tables[pooling_name(stage, "indices")] = counting(clusters.count(), memory);
    tables[pooling_name(stage, "indptr")] = starts;
    tables[pooling_name(stage, "head_indices")] = starts.rows(0, starts.count() - 1);
  }
  std::vector<Serialisation> serialised(stages);
  workers.for_each(stages, [&](int64_t stage, int /*seat*/) {
    serialised[stage] = serialise(levels[stage].codes, memory);
  });
  tables["serialized_code"] = serialised[0].codes;
  for (int stage = 0; stage < stages; ++stage) {
    tables[coordinates_name(stage)] = tables[grid_alias(stage)] = serialised[stage].coordinates;
    tables[pooling_name(stage, "serialized_order")] = serialised[stage].order;
    tables[pooling_name(stage, "serialized_inverse")] = serialised[stage].inverse;
  }
  return tables;
}

void add_neighbours(Tables& tables, const Voxels& voxels, std::span<const sparse::Extent> extents,
                    const Workers& workers, const TableMemory& memory) {
  const int stages = static_cast<int>(voxels.stage_counts.size());
  const auto found = find_stage_neighbours(voxels.codes, stages, extents, workers, memory);
  for (int stage = 0; stage < stages; ++stage) tables[neighbours_name(stage)] = found[stage];
}

std::string pooling_name(int stage, std::string_view table) {
  return stage == 0 ? std::string(table)
                    : fmt::format("serialized_pooling_{}_{}", stage - 1, table);
}

std::string coordinates_name(int stage) { return pooling_name(stage, "grid_coord"); }
std::string neighbours_name(int stage) { return fmt::format("neighbours_{}", stage); }
std::string features_name(int stage) { return fmt::format("point_feat_{}", stage); }
std::string clusters_name(int stage) { return fmt::format("pooling_cluster_{}", stage); }

std::map<std::string, TensorInfo> describe_tables(const Package& package) {
  const auto voxels_at = [](int stage) { return Dim::symbol(fmt::format("voxels_{}", stage)); };
  std::map<std::string, TensorInfo> infos;
  infos["feat"] = {DType::kFloat32, {voxels_at(0), 4}};
  infos["serialized_code"] = {DType::kInt64, {2, voxels_at(0)}};
  for (int stage = 0; stage < package.stages(); ++stage) {
    const Dim count = voxels_at(stage);
    infos[features_name(stage)] = {DType::kFloat32, {count, package.channels[stage]}};
    infos[coordinates_name(stage)] = infos[grid_alias(stage)] = {DType::kInt32, {count, 3}};
    infos[neighbours_name(stage)] = {DType::kInt32, {sparse::kTaps, count}};
    infos[pooling_name(stage, "serialized_order")] =
        infos[pooling_name(stage, "serialized_inverse")] = {DType::kInt64, {2, count}};
    if (stage == 0) continue;
    infos[clusters_name(stage - 1)] = infos[pooling_name(stage, "cluster")] =
        infos[pooling_name(stage, "indices")] = {DType::kInt64, {voxels_at(stage - 1)}};
    infos[pooling_name(stage, "indptr")] = {DType::kInt64, {count + 1}};
    infos[pooling_name(stage, "head_indices")] = {DType::kInt64, {count}};
  }
  return infos;
}

}  // namespace tapetum::ptv3
