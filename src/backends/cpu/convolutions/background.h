#pragma once

#include <cstdint>
#include <vector>

#include "backends/cpu/simd/rows.h"
#include "base/workers.h"

namespace tapetum::cpu {

/// One vector that many pixels hold bit for bit, as in a map that sparse points were scattered
/// onto.
struct Background {
  /// Null if there is none, as in a photo.
  const float* pixel = nullptr;
  /// Whether each pixel holds it.
  std::vector<uint8_t> covers;
};

/// Looks at a few pixels first, so it costs nothing where there is none.
Background find_background(ConstRows pixels, int64_t count, const Workers& workers);

}  // namespace tapetum::cpu
