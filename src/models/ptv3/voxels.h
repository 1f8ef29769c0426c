#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "graph/tensor_info.h"
#include "media/clouds/cloud.h"
#include "models/ptv3/package.h"
#include "models/ptv3/table_memory.h"

/// From points to the tables that the networks read.
namespace tapetum::ptv3 {

/// The node's limits. More voxels than the first are clipped; more than the others are refused.
inline constexpr std::array<int64_t, 5> kCapacities = {256'000, 179'200, 107'520, 53'760, 27'136};

inline constexpr int32_t kOutOfRange = -1;
inline constexpr int32_t kClipped = -2;

/// The occupied voxels, along the Z-order curve.
struct Voxels {
  std::vector<int64_t> codes;
  /// The first point in each.
  std::vector<int32_t> firsts;
  /// Each point's voxel, or kOutOfRange or kClipped.
  std::vector<int32_t> of_point;
  int64_t points_in_range = 0;
  /// Before clipping.
  int64_t occupied = 0;
  /// After clipping, at each stage.
  std::vector<int64_t> stage_counts;
};

Voxels voxelise(std::span<const CloudPoint> points, const Package& package,
                const Workers& workers = Workers(1));

/// Tensors under the names that the exported graphs give them.
using Tables = std::map<std::string, Tensor>;

/// All but the neighbours. `intensity_scale` is the intensity whose feature is 1.
Tables make_tables(std::span<const CloudPoint> points, const Voxels& voxels, float intensity_scale,
                   const Workers& workers, const TableMemory& memory = TableMemory());

/// Adds each stage's table of neighbours. No `extents` means that none is exceeded.
void add_neighbours(Tables& tables, const Voxels& voxels, std::span<const sparse::Extent> extents,
                    const Workers& workers, const TableMemory& memory);

std::string coordinates_name(int stage);
std::string neighbours_name(int stage);
std::string features_name(int stage);
/// Of the table that leads from the stage before to this one, as in "indptr".
std::string pooling_name(int stage, std::string_view table);
std::string clusters_name(int stage);

/// What each table, and each stage's features, looks like. Equal sizes share a symbol.
std::map<std::string, TensorInfo> describe_tables(const Package& package);

}  // namespace tapetum::ptv3
