#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"

namespace tapetum::cpu {

/// A run of floats, and what to multiply it by.
struct BlendTerm {
  const float* values;
  float weight;
};

/// Sets `width` floats to the sum of the terms, in their order; to zeros if there are none.
using BlendRoutine = void (*)(const BlendTerm* terms, int64_t count, float* out, int64_t width);

BlendRoutine blend_routine(Isa isa);

}  // namespace tapetum::cpu
