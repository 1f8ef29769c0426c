#include "graph/operators/sparse.h"

#include "backends/tenstorrent/plan/arithmetic.h"
#include "backends/tenstorrent/plan/movement.h"
#include "backends/tenstorrent/rules/rules.h"

namespace tapetum::tenstorrent {
namespace {

/// A voxel's children, when pooling halves each axis.
constexpr int64_t kLongestSegment = 8;

/// The rows, and then zeros for a table's empty entries to point at.
Array with_zero_rows(Emitter& out, const Array& x) { return pad(out, x, 0, 0, kTile); }

/// From [taps, voxels] to [voxels, taps], with `zeros` for a tap that is absent.
Tensor neighbours_by_voxel(const Tensor& table, int64_t rows, uint32_t zeros) {
  const int64_t taps = table.dim(0);
  const int64_t voxels = table.dim(1);
  const auto* given = table.data<int32_t>();
  Tensor listed(DType::kUInt32, {voxels, taps});
  auto* next = listed.mutable_data<uint32_t>();
  for (int64_t voxel = 0; voxel < voxels; ++voxel) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int32_t row = given[tap * voxels + voxel];
      if (row < -1 || row >= rows) {
        fail<InferenceError>("a sparse convolution's table names row {} of {}", row, rows);
      }
      *next++ = row < 0 ? zeros : row;
    }
  }
  return listed;
}

/// Lays each voxel's neighbours side by side, and multiplies as a Linear does. The card has
/// products to spare for the absent taps, and no quick way to scatter.
Array lower_sparse_conv(Site& site) {
  const Value& features = site.value.operand(0);
  const Array x = site.array(features);
  const Tensor& weight = site.constant(1);
  const int64_t voxels = site.shape()[0];
  const auto make = [zeros = x.dim(0)](std::span<const Tensor> given) {
    return neighbours_by_voxel(given[0], given[1].dim(0), zeros);
  };
  const Array neighbours = site.table({voxels * weight.dim(1)}, "neighbours by voxel",
                                      {{site.value.operand(3)}, {features}, make});
  const Array rows =
      take_rows(site.out, with_zero_rows(site.out, x), neighbours, Layout::kRowMajor);
  return linear(site.out, rows.reshaped({voxels, -1}), transposed_weight(site.out, weight),
                site.operand(2));
}

/// [kLongestSegment, capacity]. A short segment repeats its last row, which changes no extreme.
Tensor members_of_segments(const Tensor& starts, int64_t rows, int64_t capacity, uint32_t zeros) {
  const std::span<const int64_t> bounds = starts.values<int64_t>();
  sparse::check_segments(bounds, rows);
  std::vector<uint32_t> members(kLongestSegment * capacity, zeros);
  for (int64_t segment = 0; segment + 1 < std::ssize(bounds); ++segment) {
    const int64_t length = bounds[segment + 1] - bounds[segment];
    if (length > kLongestSegment) {
      fail<InferenceError>("the card pools at most {} rows into one, not {}", kLongestSegment,
                           length);
    }
    for (int64_t i = 0; length > 0 && i < kLongestSegment; ++i) {
      members.at(i * capacity + segment) = bounds[segment] + std::min(i, length - 1);
    }
  }
  return Tensor::vector(members);
}

Array lower_segments(Site& site) {
  const std::string& function = site.value.attributes().get<std::string>("reduce");
  if (function != "max" && function != "min") throw Declined("only max and min are lowered");
  const Array x = site.operand(0);
  const int64_t capacity = site.shape()[0];
  const auto make = [=, zeros = x.dim(0)](std::span<const Tensor> given) {
    return members_of_segments(given[0], given[1].dim(0), capacity, zeros);
  };
  const Array members = site.table({kLongestSegment * capacity}, "members of segments",
                                   {{site.value.operand(1)}, {site.value.operand(0)}, make});
  Array rows = take_wide_rows(site.out, with_zero_rows(site.out, x), members);
  // By halves, since TT-NN's reduction would first pad each segment to a whole tile's height.
  for (int64_t half = rows.dim(0) / 2; half >= capacity; half /= 2) {
    rows = elementwise(site.out, function == "max" ? "maximum" : "minimum",
                       {slice(site.out, rows, 0, 0, half), slice(site.out, rows, 0, half, half)});
  }
  return rows;
}

}  // namespace

void add_sparse_rules(Rules& rules) {
  rules[sparse::kConv] = lower_sparse_conv;
  rules[sparse::kSegmentCsr] = lower_segments;
}

}  // namespace tapetum::tenstorrent
