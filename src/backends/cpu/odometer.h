#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/tensor.h"

namespace tapetum::cpu {

/// The most axes that kernels index. Tensors of higher rank go to the references.
inline constexpr int kMostAxes = 8;

/// How to reach a tensor's elements while counting through some other shape.
struct View {
  Shape sizes;
  Shape strides;

  static View contiguous(const Shape& shape);
  /// A tensor of shape `stored`, read as if it were broadcast to `shape`.
  static View broadcast(const Shape& stored, const Shape& shape);

  /// Without its last `count` axes.
  View leading(int count) const;
  View permuted(std::span<const int64_t> order) const;
  /// The same walk, with axes of size one dropped and neighbours joined where they can be.
  View simplified() const;
};

/// Walks a view's offsets in row-major order, dividing only at the start.
class Odometer {
 public:
  Odometer(const View& view, int64_t position) : view_(view) {
    for (auto axis = static_cast<int>(view.sizes.size()) - 1; axis >= 0; --axis) {
      index_[axis] = position % view.sizes[axis];
      position /= view.sizes[axis];
      offset_ += index_[axis] * view.strides[axis];
    }
  }

  int64_t offset() const { return offset_; }

  /// How many positions from this one on are `step` apart, as far as the last axis shows.
  int64_t run(int64_t step) const {
    if (view_.sizes.empty() || view_.strides.back() != step) return 1;
    return view_.sizes.back() - index_[view_.sizes.size() - 1];
  }

  /// `count` is at most what run() allows.
  void advance(int64_t count = 1) {
    if (count > 1) {
      index_[view_.sizes.size() - 1] += count - 1;
      offset_ += (count - 1) * view_.strides.back();
    }
    for (auto axis = static_cast<int>(view_.sizes.size()) - 1; axis >= 0; --axis) {
      offset_ += view_.strides[axis];
      if (++index_[axis] < view_.sizes[axis]) return;
      offset_ -= view_.sizes[axis] * view_.strides[axis];
      index_[axis] = 0;
    }
  }

 private:
  const View& view_;
  std::array<int64_t, kMostAxes> index_{};
  int64_t offset_ = 0;
};

}  // namespace tapetum::cpu
