#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/tensor.h"
#include "graph/attributes.h"

namespace tapetum::operators {

/// How many elements apart neighbours are along each axis of a row-major array.
Ints strides_of(std::span<const int64_t> shape);
/// The strides that read an array of `shape` as if broadcast to `rank` axes.
Ints broadcast_strides(std::span<const int64_t> shape, size_t rank);

/// Visits a shape in row-major order, a row at a time, and follows along in strided operands.
/// Rows are as long as the strides allow.
///
///     for (RowWalk row(shape, {strides}); row; row.next()) ...
class RowWalk {
 public:
  static constexpr int kMostOperands = 3;

  RowWalk(std::span<const int64_t> shape, const std::vector<Ints>& strides);
  /// Follows operands that broadcast to the shape of `output`.
  static RowWalk broadcasting(const Tensor& output, std::span<const Tensor> operands);

  explicit operator bool() const { return position_ < count_; }
  /// How many elements come before this row.
  int64_t position() const { return position_; }
  int64_t length() const { return row_.size; }
  /// Where the row starts in an operand.
  int64_t offset(int operand) const { return offsets_[operand]; }
  /// How far apart the row's elements are in an operand.
  int64_t step(int operand) const { return row_.strides[operand]; }

  void next() {
    position_ += row_.size;
    for (Axis& axis : outer_) {
      const bool wraps = ++axis.index == axis.size;
      const int64_t move = wraps ? 1 - axis.size : 1;
      for (int i = 0; i < kMostOperands; ++i) offsets_[i] += move * axis.strides[i];
      if (!wraps) return;
      axis.index = 0;
    }
  }

 private:
  using Offsets = std::array<int64_t, kMostOperands>;

  struct Axis {
    int64_t size = 1;
    Offsets strides{};
    int64_t index = 0;
  };

  Axis row_;
  std::vector<Axis> outer_;  // Innermost first.
  Offsets offsets_{};
  int64_t position_ = 0;
  int64_t count_;
};

/// Fills `output` from a view of `source` that has that shape and strides, and starts at `offset`.
void copy_strided(const Tensor& source, std::span<const int64_t> shape, const Ints& strides,
                  int64_t offset, Tensor& output);

}  // namespace tapetum::operators
