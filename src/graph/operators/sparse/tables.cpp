#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "base/error.h"
#include "graph/operators/sparse.h"

namespace tapetum::sparse {
namespace {

/// From a voxel's offset to its row, by open addressing.
class VoxelIndex {
 public:
  explicit VoxelIndex(int64_t voxels)
      : bits_(std::bit_width(static_cast<uint64_t>(2 * voxels + 64))),
        rows_(size_t{1} << bits_, -1),
        marks_(rows_.size()) {
    keys_.reserve(voxels);
  }

  /// Rows are numbered as they come.
  void add(uint64_t key) {
    int32_t& row = rows_[place_of(key)];
    if (row < 0) row = static_cast<int32_t>(keys_.size());
    keys_.push_back(key);
    marks_[hash_of(key) >> 3] |= 1 << (hash_of(key) & 7);
  }

  uint64_t key_of(int64_t row) const { return keys_[row]; }
  /// Seldom true for a key that is absent, and free of branches.
  bool may_have(uint64_t key) const {
    return (marks_[hash_of(key) >> 3] >> (hash_of(key) & 7) & 1) != 0;
  }
  int32_t find(uint64_t key) const { return rows_[place_of(key)]; }

 private:
  /// A place, and three more bits for its mark.
  size_t hash_of(uint64_t key) const {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    return key * kGoldenRatio >> (61 - bits_);
  }

  size_t place_of(uint64_t key) const {
    size_t place = hash_of(key) >> 3;
    while (rows_[place] >= 0 && keys_[rows_[place]] != key)
      place = (place + 1) & (rows_.size() - 1);
    return place;
  }

  int bits_;
  std::vector<int32_t> rows_;
  std::vector<uint8_t> marks_;
  std::vector<uint64_t> keys_;
};

}  // namespace

Tensor find_neighbours(const Tensor& voxels, const Extent& extent, const Workers& workers,
                       Tensor table) {
  const int64_t count = voxels.dim(0);
  const int64_t columns = voxels.dim(1);
  const int32_t* const data = voxels.data<int32_t>();
  const auto place = [&](int64_t voxel) { return data + (voxel + 1) * columns - 3; };
  // Unsigned, so that absurd coordinates wrap round and cannot overflow.
  const auto offset_of = [&](uint64_t batch, uint64_t x, uint64_t y, uint64_t z) {
    return ((batch * extent[0] + x) * extent[1] + y) * extent[2] + z;
  };
  VoxelIndex index(count);
  for (int64_t voxel = 0; voxel < count; ++voxel) {
    const int32_t* const at = place(voxel);
    index.add(offset_of(columns > 3 ? at[-1] : 0, at[0], at[1], at[2]));
  }

  if (!table) table = Tensor(DType::kInt32, {kTaps, count});
  const auto row_of = [&](int64_t tap) { return table.mutable_data<int32_t>() + tap * count; };
  constexpr int kCentre = kTaps / 2;
  std::iota(row_of(kCentre), row_of(kCentre + 1), 0);
  workers.for_each(kCentre, [&](int64_t tap, int /*seat*/) {
    const Extent step = {tap / 9 - 1, tap / 3 % 3 - 1, tap % 3 - 1};
    const uint64_t distance = offset_of(0, step[0], step[1], step[2]);
    int32_t* const ahead = row_of(tap);
    int32_t* const behind = row_of(kTaps - 1 - tap);
    std::fill_n(ahead, count, -1);
    std::fill_n(behind, count, -1);
    // Most neighbours are absent, at random, so they are sifted out before anything branches.
    constexpr int64_t kBatch = 1024;
    std::array<int32_t, kBatch> likely;
    for (int64_t first = 0; first < count; first += kBatch) {
      size_t found = 0;
      for (int64_t voxel = first; voxel < std::min(count, first + kBatch); ++voxel) {
        likely[found] = static_cast<int32_t>(voxel);
        found += static_cast<size_t>(index.may_have(index.key_of(voxel) + distance));
      }
      for (const int32_t voxel : std::span(likely).first(found)) {
        const auto inside = [&](int axis) {
          return static_cast<uint64_t>(place(voxel)[axis] + step[axis]) <
                 static_cast<uint64_t>(extent[axis]);
        };
        if (!inside(0) || !inside(1) || !inside(2)) continue;
        ahead[voxel] = index.find(index.key_of(voxel) + distance);
        if (ahead[voxel] >= 0) behind[ahead[voxel]] = voxel;
      }
    }
  });
  return table;
}

void argsort(std::span<const int64_t> keys, int64_t* order) {
  const size_t count = keys.size();
  std::iota(order, order + count, 0);
  if (std::is_sorted(keys.begin(), keys.end())) return;

  // A radix sort, over only the digits in which the keys differ.
  constexpr int kDigitBits = 11;
  constexpr uint64_t kDigitMask = (1 << kDigitBits) - 1;
  const auto [least, most] = std::minmax_element(keys.begin(), keys.end());
  const auto base = static_cast<uint64_t>(*least);
  const int bits = std::bit_width(static_cast<uint64_t>(*most) - base);
  std::vector<int64_t> spare(count);
  int64_t* from = order;
  int64_t* to = spare.data();
  for (int shift = 0; shift < bits; shift += kDigitBits) {
    const auto digit = [&](int64_t key) {
      return (static_cast<uint64_t>(key) - base) >> shift & kDigitMask;
    };
    std::array<size_t, kDigitMask + 1> starts{};
    for (const int64_t key : keys) ++starts[digit(key)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), size_t{0});
    for (size_t i = 0; i < count; ++i) to[starts[digit(keys[from[i]])]++] = from[i];
    std::swap(from, to);
  }
  if (from != order) std::copy_n(from, count, order);
}

void check_segments(std::span<const int64_t> starts, int64_t rows) {
  if (starts.front() < 0 || starts.back() > rows || !std::is_sorted(starts.begin(), starts.end())) {
    fail<InferenceError>("the segments' starts must ascend from 0 to at most {}", rows);
  }
}

}  // namespace tapetum::sparse
