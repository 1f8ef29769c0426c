// The stages are levels of an octree, and a voxel's neighbours are children of its parent's. So
// each entry is two look-ups in nearby memory, with no hashing and no branch.

#include "models/ptv3/neighbours.h"

#include <algorithm>
#include <unordered_set>

#include "models/ptv3/package.h"
#include "models/ptv3/z_order.h"

namespace tapetum::ptv3 {
namespace {

using sparse::kTaps;
constexpr int kCentreTap = kTaps / 2;
constexpr int kOctants = 8;

constexpr sparse::Extent step_of(int tap) { return {tap / 9 - 1, tap / 3 % 3 - 1, tap % 3 - 1}; }

/// How the voxels of one level belong to those of the next.
struct Parentage {
  explicit Parentage(std::span<const int64_t> codes) : parents(codes.size()), above(codes.size()) {
    int32_t last = -1;
    for (size_t i = 0; i < codes.size(); ++i) {
      last += i == 0 || codes[i] >> 3 != codes[i - 1] >> 3 ? 1 : 0;
      above[last] = codes[i] >> 3;
      parents[i] = last;
    }
    above.resize(last + 1);
    children.assign((above.size() + 1) * kOctants, -1);
    for (int32_t i = 0; i < std::ssize(codes); ++i)
      children[(parents[i] + 1) * kOctants + (codes[i] & 7)] = i;
  }

  std::vector<int32_t> parents;
  /// The parents' codes.
  std::vector<int64_t> above;
  /// Eight for each parent, after eight for the parent -1, which has none.
  std::vector<int32_t> children;
};

void inherit_neighbours(std::span<const int64_t> codes, const Parentage& parentage,
                        const Tensor& parents_table, Tensor& table, const Workers& workers) {
  const int32_t* const parents = parentage.parents.data();
  workers.for_ranges(std::ssize(codes), 2048, [&](int64_t begin, int64_t end) {
    for (int tap = 0; tap < kTaps; ++tap) {
      // From each octant, the tap leads to a certain child of a certain neighbour of the parent.
      std::array<const int32_t*, kOctants> uncles{};
      std::array<const int32_t*, kOctants> cousins{};
      for (int octant = 0; octant < kOctants; ++octant) {
        int64_t parents_tap = 0;
        int64_t child = 0;
        for (int axis = 0; axis < 3; ++axis) {
          const int64_t place = 2 + (octant >> (2 - axis) & 1) + step_of(tap)[axis];
          parents_tap = 3 * parents_tap + place / 2;
          child = 2 * child + place % 2;
        }
        uncles[octant] = parents_table.data<int32_t>() + parents_tap * parents_table.dim(1);
        cousins[octant] = parentage.children.data() + kOctants + child;
      }
      int32_t* const row = table.mutable_data<int32_t>() + tap * codes.size();
      for (int64_t voxel = begin; voxel < end; ++voxel) {
        const int64_t octant = codes[voxel] & 7;
        row[voxel] = cousins[octant][int64_t{uncles[octant][parents[voxel]]} * kOctants];
      }
    }
  });
}

/// Turns true neighbours into spconv's, in which a voxel beyond the extent is not found where it
/// is, but may be found at the place that has its row-major offset.
void alias_outliers(std::span<const int64_t> codes, const sparse::Extent& extent, Tensor& table) {
  constexpr int64_t kWhole = int64_t{1} << kCoordinateBits;
  const auto entry = [&](int tap, int32_t voxel) -> int32_t& {
    return table.mutable_data<int32_t>()[tap * codes.size() + voxel];
  };
  const auto link = [&](int tap, int32_t from, int32_t to) {
    if (const int32_t old = entry(tap, from); old >= 0) entry(kTaps - 1 - tap, old) = -1;
    entry(tap, from) = to;
    if (to >= 0) entry(kTaps - 1 - tap, to) = from;
  };
  const auto voxel_at = [&](int64_t x, int64_t y, int64_t z) {
    if (std::min({x, y, z}) < 0 || std::max({x, y, z}) >= kWhole) return -1;
    const int64_t code = z_order(x, y, z);
    const auto found = std::lower_bound(codes.begin(), codes.end(), code);
    return found != codes.end() && *found == code ? static_cast<int32_t>(found - codes.begin())
                                                  : -1;
  };
  // One axis's bits compare as its coordinate does.
  const auto limit = [&](int axis) {
    return spread_bits(std::clamp<int64_t>(extent[axis], 0, kWhole - 1));
  };
  const std::array limits = {limit(0), limit(1), limit(2)};
  const bool has_room = limits[0] > 0 && limits[1] > 0 && limits[2] > 0;
  std::unordered_set<int64_t> taken;
  for (int32_t voxel = 0; voxel < std::ssize(codes); ++voxel) {
    const auto fits = [&](int axis) {
      return (codes[voxel] >> (2 - axis) & kEveryThirdBit) < limits[axis];
    };
    if (fits(0) && fits(1) && fits(2)) continue;
    for (int tap = 0; tap < kCentreTap; ++tap) {
      if (const int32_t from = entry(kTaps - 1 - tap, voxel); from >= 0) link(tap, from, -1);
    }
    if (!has_room) continue;
    const auto own = coordinates_of(codes[voxel]);
    const int64_t carried = own[1] + own[2] / extent[2];
    const int64_t x = own[0] + carried / extent[1];
    const int64_t y = carried % extent[1];
    const int64_t z = own[2] % extent[2];
    if (x >= std::min(extent[0], kWhole)) continue;
    // The first voxel with an offset keeps it.
    const int32_t resident = voxel_at(x, y, z);
    if ((resident >= 0 && resident < voxel) || !taken.insert(z_order(x, y, z)).second) continue;
    for (int tap = 0; tap < kCentreTap; ++tap) {
      const sparse::Extent step = step_of(tap);
      const int32_t from = voxel_at(x - step[0], y - step[1], z - step[2]);
      if (from >= 0) link(tap, from, voxel);
    }
  }
}

/// Fills the tables from `stage` on. That of `stage`, which it returns, still has true neighbours,
/// for the stage below to inherit.
Tensor true_neighbours(std::span<const int64_t> codes, size_t stage, std::vector<Tensor>& tables,
                       std::span<const sparse::Extent> extents, const Workers& workers,
                       const TableMemory& memory) {
  const Shape shape = {kTaps, std::ssize(codes)};
  Tensor table;
  if (stage < tables.size()) {
    table = tables[stage] = memory.take(DType::kInt32, shape);
  } else {
    table = Tensor(DType::kInt32, shape);
    if (codes.size() <= 1) {
      for (int64_t tap = 0; tap < table.count(); ++tap)
        table.mutable_data<int32_t>()[tap] = tap == kCentreTap ? 0 : -1;
      return table;
    }
  }
  const Parentage parentage(codes);
  Tensor above = true_neighbours(parentage.above, stage + 1, tables, extents, workers, memory);
  inherit_neighbours(codes, parentage, above, table, workers);
  if (stage + 1 < extents.size()) alias_outliers(parentage.above, extents[stage + 1], above);
  return table;
}

}  // namespace

std::vector<Tensor> find_stage_neighbours(std::span<const int64_t> codes, int stages,
                                          std::span<const sparse::Extent> extents,
                                          const Workers& workers, const TableMemory& memory) {
  std::vector<Tensor> tables(stages);
  Tensor finest = true_neighbours(codes, 0, tables, extents, workers, memory);
  if (!extents.empty()) alias_outliers(codes, extents[0], finest);
  return tables;
}

}  // namespace tapetum::ptv3
