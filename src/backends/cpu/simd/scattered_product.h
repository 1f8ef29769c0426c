#pragma once

#include <cstdint>

#include "backends/cpu/format.h"
#include "backends/cpu/simd/rows.h"

namespace tapetum::cpu {

/// sums[targets[i]] += left[sources[i]] * panel, for each i below `count`. The targets all differ.
struct ScatteredProduct {
  int64_t count;
  const int32_t* sources;
  const int32_t* targets;
  /// In words: see words_of.
  int64_t depth;
  ConstRows left;
  /// One of Product::panels, and its width in whole vectors.
  const float* panel;
  int64_t width;
  /// As wide as the panel.
  Rows sums;
  /// The panel to fetch meanwhile.
  const float* upcoming;
};

using ScatteredRoutine = void (*)(const ScatteredProduct& product);

/// For Format::kFp32 or kBf16.
ScatteredRoutine scattered_routine(Isa isa, Format format);

}  // namespace tapetum::cpu
