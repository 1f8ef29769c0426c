#include "backends/cpu/simd/blend.h"

#include "backends/cpu/simd/targets.h"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/blend.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapetum::cpu::HWY_NAMESPACE {
namespace {

/// Blends as many whole groups of kVectors as fit from `first` on, and returns where they end.
template <int kVectors>
HWY_INLINE int64_t blend_groups(const BlendTerm* terms, int64_t count, float* out, int64_t first,
                                int64_t width) {
  for (; first + kVectors * kLanes <= width; first += kVectors * kLanes) {
    Vec sums[kVectors];
    TAPETUM_UNROLL
    for (Vec& sum : sums) sum = zero();
    for (int64_t i = 0; i < count; ++i) {
      const Vec weight = splat(terms[i].weight);
      const float* const values = terms[i].values + first;
      TAPETUM_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        sums[v] = hn::MulAdd(weight, load(values + v * kLanes), sums[v]);
      }
    }
    TAPETUM_UNROLL
    for (int v = 0; v < kVectors; ++v) store(sums[v], out + first + v * kLanes);
  }
  return first;
}

void blend_terms(const BlendTerm* terms, int64_t count, float* out, int64_t width) {
  int64_t first = blend_groups<8>(terms, count, out, 0, width);
  first = blend_groups<4>(terms, count, out, first, width);
  first = blend_groups<2>(terms, count, out, first, width);
  for (; first < width; first += kLanes) {
    Vec sum = zero();
    for (int64_t i = 0; i < count; ++i) {
      sum = hn::MulAdd(splat(terms[i].weight), load(terms[i].values + first, width - first), sum);
    }
    store(sum, out + first, width - first);
  }
}

}  // namespace
}  // namespace tapetum::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapetum::cpu {

BlendRoutine blend_routine(Isa isa) { return TAPETUM_FOR_ISA(isa, blend_terms); }

}  // namespace tapetum::cpu
#endif
