#pragma once

#include <optional>
#include <vector>

#include "compiler/sizes.h"
#include "graph/graph.h"

namespace tapetum {

/// One digit of an index: it counts to `size`, and each step moves `stride` elements in the source.
struct Factor {
  Dim size;
  /// 0 where the source is repeated.
  Dim stride;

  bool operator==(const Factor&) const = default;
};

/// The digits of one axis, slowest first. None has size 1, and no two neighbours could be one, so
/// axes that visit the same elements in the same order are equal.
using Axis = std::vector<Factor>;

/// Whether every index along the axis shows the same element.
bool is_repeated(const Axis& axis);

/// Where in `source` each element of a tensor lies. Any chain of reshapes, transposes and
/// broadcasts that means the same has the same view, however it is spelled.
///
/// An operation whose result has no such description gives a view that tests false, as does any
/// operation on that.
struct StridedView {
  /// The value as it is stored.
  static StridedView of(const Value& value);
  /// The value in terms of the one that its reshapes, transposes and broadcasts start from.
  static StridedView trace(const Value& value);
  /// Looks through multiplications and divisions by a number, too.
  static StridedView trace_scaled(const Value& value);

  explicit operator bool() const { return static_cast<bool>(source); }
  Dims shape() const;
  /// All the axes as one.
  Axis flat() const;
  /// Whether it only reshapes the source.
  bool keeps_order() const;

  StridedView reshaped(const Dims& sizes) const;
  StridedView permuted(const Ints& order) const;
  StridedView broadcast(const Dims& sizes) const;
  /// With size 1 for each axis that only repeats.
  StridedView compacted() const;
  /// This view's choice of elements, made from `inner`, whose shape is that of `source` with one
  /// axis more. That axis stays last.
  StridedView applied_to(const StridedView& inner) const;

  /// A value with these elements, made by at most one transpose and one broadcast. Absent if a size
  /// cannot be spelled.
  Value build(const Sizes& sizes) const;

  Value source;
  std::vector<Axis> axes;
  /// Multiplies every element.
  double scale = 1;
};

}  // namespace tapetum
