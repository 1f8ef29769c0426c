#include "models/ptv3/voxels.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/error.h"

namespace tapetum::ptv3 {
namespace {

constexpr std::array<uint64_t, 6> kSpreadMasks = {0x1FFFFF,           0x1F00000000FFFF,
                                                  0x1F0000FF0000FF,   0x100F00F00F00F00F,
                                                  0x10C30C30C30C30C3, 0x1249249249249249};
constexpr uint64_t kEveryThirdBit = kSpreadMasks.back();

uint64_t spread_bits(uint64_t x) {
  for (int step = 1; step < 6; ++step) x = (x | x << (64 >> step)) & kSpreadMasks[step];
  return x;
}

int32_t gather_bits(uint64_t x) {
  x &= kEveryThirdBit;
  for (int step = 5; step > 0; --step) x = (x | x >> (64 >> step)) & kSpreadMasks[step - 1];
  return static_cast<int32_t>(x);
}

/// The code along the curve that has x and y swapped.
int64_t transposed_code(uint64_t code) {
  return static_cast<int64_t>((code & kEveryThirdBit) | (code >> 1 & kEveryThirdBit << 1) |
                              (code << 1 & kEveryThirdBit << 2));
}

Tensor counting(int64_t count) {
  Tensor numbers(DType::kInt64, {count});
  std::iota(numbers.mutable_data<int64_t>(), numbers.mutable_data<int64_t>() + count, 0);
  return numbers;
}

/// The codes of a stage, and where each begins among those of the stage before.
struct Level {
  std::vector<int64_t> codes;
  std::vector<int64_t> starts;
};

Level pooled(const std::vector<int64_t>& codes, int64_t* clusters) {
  Level level;
  for (int64_t i = 0; i < std::ssize(codes); ++i) {
    if (i == 0 || codes[i] >> 3 != level.codes.back()) {
      level.codes.push_back(codes[i] >> 3);
      level.starts.push_back(i);
    }
    clusters[i] = std::ssize(level.codes) - 1;
  }
  level.starts.push_back(std::ssize(codes));
  return level;
}

/// Where a stage's voxels are, and their codes, order and ranks along both curves.
struct Serialisation {
  Tensor coordinates;
  Tensor codes;
  Tensor order;
  Tensor inverse;
};

Serialisation serialise(const std::vector<int64_t>& codes) {
  const int64_t count = std::ssize(codes);
  const auto pair = [&] { return Tensor(DType::kInt64, {2, count}); };
  Serialisation made{Tensor(DType::kInt32, {count, 3}), pair(), pair(), pair()};
  int32_t* coordinate = made.coordinates.mutable_data<int32_t>();
  int64_t* const both = made.codes.mutable_data<int64_t>();
  for (int64_t i = 0; i < count; ++i) {
    for (const int shift : {2, 1, 0}) *coordinate++ = gather_bits(codes[i] >> shift);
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

Tensor features_of(std::span<const CloudPoint> points, const Voxels& voxels, float scale) {
  Tensor features(DType::kFloat32, {std::ssize(voxels.firsts), 4});
  float* next = features.mutable_data<float>();
  for (const int32_t first : voxels.firsts) {
    const auto& [x, y, z, intensity] = points[first];
    // One NaN would spread through attention to every point.
    const float brightness = std::isfinite(intensity / scale) ? intensity / scale : 0;
    next = std::copy_n(std::array{x, y, z, brightness}.begin(), 4, next);
  }
  return features;
}

std::string grid_alias(int stage) { return fmt::format("point_grid_coord_{}", stage); }

}  // namespace

int64_t z_order(int32_t x, int32_t y, int32_t z) {
  return static_cast<int64_t>(spread_bits(x) << 2 | spread_bits(y) << 1 | spread_bits(z));
}

Voxels voxelise(std::span<const CloudPoint> points, const Package& package) {
  const std::array first = {package.first_voxel(0), package.first_voxel(1), package.first_voxel(2)};
  std::vector<int64_t> codes;
  std::vector<int32_t> inside;
  codes.reserve(points.size());
  inside.reserve(points.size());
  for (int32_t i = 0; i < std::ssize(points); ++i) {
    const std::array at = {points[i].x, points[i].y, points[i].z};
    const auto within = [&](int a) {
      return at[a] >= package.range[a] && at[a] < package.range[a + 3];
    };
    if (!within(0) || !within(1) || !within(2)) continue;
    // A true division in single precision, as in the node: any other rounds some points
    // differently.
    const auto voxel = [&](int a) {
      return static_cast<int32_t>(std::floor(at[a] / package.voxel_size[a]) - first[a]);
    };
    codes.push_back(z_order(voxel(0), voxel(1), voxel(2)));
    inside.push_back(i);
  }
  std::vector<int64_t> order(codes.size());
  sparse::argsort(codes, order.data());

  Voxels voxels{.of_point = std::vector(points.size(), kOutOfRange),
                .points_in_range = std::ssize(inside),
                .stage_counts = std::vector<int64_t>(package.stages())};
  int64_t previous = -1;
  for (const int64_t i : order) {
    const bool is_new = codes[i] != previous;
    voxels.occupied += is_new ? 1 : 0;
    const bool fits = voxels.occupied <= kCapacities[0];
    if (is_new && fits) {
      voxels.codes.push_back(codes[i]);
      voxels.firsts.push_back(inside[i]);
      for (int stage = 0; stage < package.stages(); ++stage)
        voxels.stage_counts[stage] += (codes[i] ^ previous) >> (3 * stage) != 0 ? 1 : 0;
    }
    voxels.of_point[inside[i]] = fits ? static_cast<int32_t>(voxels.occupied - 1) : kClipped;
    previous = codes[i];
  }
  return voxels;
}

Tables make_tables(std::span<const CloudPoint> points, const Voxels& voxels, float intensity_scale,
                   const Workers& workers) {
  Tables tables = {{"feat", features_of(points, voxels, intensity_scale)}};
  const int stages = static_cast<int>(voxels.stage_counts.size());
  std::vector<Level> levels = {{voxels.codes, {}}};
  for (int stage = 1; stage < stages; ++stage) {
    Tensor clusters(DType::kInt64, {std::ssize(levels.back().codes)});
    levels.push_back(pooled(levels.back().codes, clusters.mutable_data<int64_t>()));
    const Tensor starts = Tensor::vector(levels.back().starts);
    tables[clusters_name(stage - 1)] = tables[pooling_name(stage, "cluster")] = clusters;
    tables[pooling_name(stage, "indices")] = counting(clusters.count());
    tables[pooling_name(stage, "indptr")] = starts;
    tables[pooling_name(stage, "head_indices")] = starts.rows(0, starts.count() - 1);
  }
  std::vector<Serialisation> serialised(stages);
  workers.for_each(stages, [&](int64_t stage, int /*seat*/) {
    serialised[stage] = serialise(levels[stage].codes);
  });
  tables["serialized_code"] = serialised[0].codes;
  for (int stage = 0; stage < stages; ++stage) {
    tables[coordinates_name(stage)] = tables[grid_alias(stage)] = serialised[stage].coordinates;
    tables[pooling_name(stage, "serialized_order")] = serialised[stage].order;
    tables[pooling_name(stage, "serialized_inverse")] = serialised[stage].inverse;
  }
  return tables;
}

void add_neighbours(Tables& tables, int stages, std::span<const sparse::Extent> extents,
                    const Workers& workers, cpu::BufferPool& memory) {
  constexpr int64_t kWhole = int64_t{1} << kCoordinateBits;
  for (int stage = 0; stage < stages; ++stage) {
    const Tensor& voxels = tables.at(coordinates_name(stage));
    const auto buffer = memory.take(sparse::kTaps * voxels.dim(0) * sizeof(int32_t));
    tables[neighbours_name(stage)] = sparse::find_neighbours(
        voxels, extents.empty() ? sparse::Extent{kWhole, kWhole, kWhole} : extents[stage], workers,
        Tensor(DType::kInt32, {sparse::kTaps, voxels.dim(0)}, buffer->data(), buffer));
  }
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
