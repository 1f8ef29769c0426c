#pragma once

#include "backends/tenstorrent/plan/form.h"
#include "compiler/precision.h"

namespace tapetum::tenstorrent {

/// What a precision means on the card. Sums are fp32 in all of them.
struct Policy {
  Element activations;
  Element weights;
  /// The matrix engine multiplies a few bits of the mantissas in each pass: HiFi4 makes four.
  std::string_view fidelity;
  /// How many queries of a deformable attention may see one of its maps; 0 means all of them.
  int64_t view_capacity = 0;
};

inline constexpr Policy kAccurate = {Element::kFloat32, Element::kFloat32, "HiFi4"};

constexpr Policy policy_for(Precision precision) {
  if (precision == Precision::kBf16) return {Element::kBfloat16, Element::kBfloat16, "HiFi2"};
  if (precision == Precision::kInt8) return {Element::kBfloat16, Element::kBfloat8, "HiFi2"};
  return kAccurate;
}

}  // namespace tapetum::tenstorrent
