// The core of every matrix product: a tile of sums that stays in registers.

#if defined(TAPETUM_SIMD_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPETUM_SIMD_TILE_INL_H
#undef TAPETUM_SIMD_TILE_INL_H
#else
#define TAPETUM_SIMD_TILE_INL_H
#endif

#include "backends/cpu/simd/dot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapetum::cpu::HWY_NAMESPACE {

inline constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;

/// Takes kRows * kVectors registers for sums, kVectors for the panel and one for a broadcast.
template <Format kFormat, int kRows, int kVectors, class Step = Dot<kFormat>>
struct Tile {
  Vec sums[kRows][kVectors];

  // GCC gives an implicit constructor no instruction set, and NEON's vectors then cannot be made.
  HWY_INLINE Tile() {}

  HWY_INLINE void clear() {
    TAPETUM_UNROLL
    for (auto& row : sums) {
      TAPETUM_UNROLL
      for (Vec& sum : row) sum = zero();
    }
  }

  /// Adds an outer product: word `at` of each of `rows`, times the vectors at `panel`.
  HWY_INLINE void accumulate(const float* const (&rows)[kRows], int64_t at, const float* panel) {
    Vec columns[kVectors];
    TAPETUM_UNROLL
    for (int v = 0; v < kVectors; ++v) columns[v] = load(panel + v * kLanes);
    TAPETUM_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Vec factor = splat(rows[r][at]);
      TAPETUM_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[r][v] = Step::add(sums[r][v], factor, columns[v]);
    }
  }

  HWY_INLINE void load_from(const float* from, int64_t stride) {
    TAPETUM_UNROLL
    for (int r = 0; r < kRows; ++r) {
      TAPETUM_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[r][v] = load(from + r * stride + v * kLanes);
    }
  }

  HWY_INLINE void add_from(const float* from, int64_t stride) {
    TAPETUM_UNROLL
    for (int r = 0; r < kRows; ++r) {
      TAPETUM_UNROLL
      for (int v = 0; v < kVectors; ++v)
        sums[r][v] = hn::Add(sums[r][v], load(from + r * stride + v * kLanes));
    }
  }

  HWY_INLINE void store_to(float* to, int64_t stride) const {
    TAPETUM_UNROLL
    for (int r = 0; r < kRows; ++r) {
      TAPETUM_UNROLL
      for (int v = 0; v < kVectors; ++v) store(sums[r][v], to + r * stride + v * kLanes);
    }
  }
};

}  // namespace tapetum::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
