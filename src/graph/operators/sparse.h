#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/tensor.h"
#include "base/workers.h"

/// Operators on voxels, which are the rows of a matrix. Those of the domain "autoware" are the
/// TensorRT plugins that Autoware's exported graphs call.
namespace tapetum::sparse {

/// (keys int64 [n]) -> int64 [n], the order that sorts them. Equal keys keep their order.
inline constexpr std::string_view kArgsort = "autoware.Argsort";

/// (x [n, channels], starts int64 [m + 1]) -> [m, channels]. Row i reduces the rows from starts[i]
/// up to starts[i + 1], or is zero if there are none. Attribute: reduce (max, min, sum or mean).
inline constexpr std::string_view kSegmentCsr = "autoware.SegmentCSR";

/// (voxels int32 [n, 4] as batch, x, y, z) -> the voxels, the table of find_neighbours, a bit for
/// each tap that is present, the order that sorts those masks, and n. Submanifold 3x3x3 only.
inline constexpr std::string_view kIndicePairs = "autoware.GetIndicePairsImplicitGemm";

/// (x [n, in], weight [out, 3, 3, 3, in], table, masks, their order) -> [n, out]
inline constexpr std::string_view kImplicitGemm = "autoware.ImplicitGemm";

/// (x [n, in], weight [out, taps, in], bias [out]?, table int32 [taps, m]) -> [m, out].
/// Row v sums weight[:, k] times row table[k, v] of x over the taps k, but for entries of -1.
inline constexpr std::string_view kConv = "tapetum.SparseConv";

inline constexpr int kTaps = 27;

using Extent = std::array<int64_t, 3>;

/// For voxels int32 [n, 3] as x, y, z, or [n, 4] with a batch first: int32 [27, n], where entry
/// [9a + 3b + c, v] is the voxel at (a - 1, b - 1, c - 1) from v, or -1.
///
/// Voxels outside `extent` behave as in spconv. Each is known by its row-major offset, so one that
/// is too high poses as another, and the first voxel keeps a shared offset. Only the first 13 taps
/// are looked up, inside the extent; the others mirror them.
/// It fills `table` if that is given.
Tensor find_neighbours(const Tensor& voxels, const Extent& extent, const Workers& workers,
                       Tensor table = {});

/// Fills `order` so that keys[order[i]] ascends. Equal keys keep their order.
void argsort(std::span<const int64_t> keys, int64_t* order);

/// Throws InferenceError unless the starts ascend from 0 or more to at most `rows`.
void check_segments(std::span<const int64_t> starts, int64_t rows);

}  // namespace tapetum::sparse
