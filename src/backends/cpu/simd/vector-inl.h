// The widest float vector of the instruction set being compiled, and ways to move it.

#if defined(TAPETUM_SIMD_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPETUM_SIMD_VECTOR_INL_H
#undef TAPETUM_SIMD_VECTOR_INL_H
#else
#define TAPETUM_SIMD_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace tapetum::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vec = hn::Vec<Floats>;
inline constexpr Floats kFloats;
inline constexpr hn::RebindToUnsigned<Floats> kWords;
inline constexpr hn::RebindToSigned<Floats> kInts;
using IntVec = hn::Vec<hn::RebindToSigned<Floats>>;
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(kFloats));

HWY_INLINE IntVec as_ints(Vec bits) { return hn::BitCast(kInts, bits); }
HWY_INLINE Vec as_floats(IntVec bits) { return hn::BitCast(kFloats, bits); }

HWY_INLINE Vec splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vec zero() { return hn::Zero(kFloats); }
HWY_INLINE Vec load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void store(Vec value, float* to) { hn::StoreU(value, kFloats, to); }

/// Reads no more than `count` floats; the other lanes are zero.
HWY_INLINE Vec load(const float* from, int64_t count) {
  if (HWY_LIKELY(count >= kLanes)) return load(from);
#if HWY_MEM_OPS_MIGHT_FAULT
  float lanes[kLanes] = {};
  for (int lane = 0; lane < kLanes && lane < count; ++lane) lanes[lane] = from[lane];
  return load(lanes);
#else
  return hn::MaskedLoad(hn::FirstN(kFloats, count), kFloats, from);
#endif
}

/// Writes no more than `count` floats.
HWY_INLINE void store(Vec value, float* to, int64_t count) {
  if (HWY_LIKELY(count >= kLanes)) return store(value, to);
#if HWY_MEM_OPS_MIGHT_FAULT
  float lanes[kLanes];
  store(value, lanes);
  for (int lane = 0; lane < kLanes && lane < count; ++lane) to[lane] = lanes[lane];
#else
  hn::BlendedStore(value, hn::FirstN(kFloats, count), kFloats, to);
#endif
}

/// `value` in the first `count` lanes, `filler` in the rest.
HWY_INLINE Vec keep_first(Vec value, int64_t count, Vec filler) {
  return count >= kLanes ? value : hn::IfThenElse(hn::FirstN(kFloats, count), value, filler);
}

/// Transposes a square of vectors. Each round rotates the bits of (vector, lane) by one.
HWY_INLINE void transpose_square([[maybe_unused]] Vec (&square)[kLanes]) {
#if HWY_TARGET != HWY_SCALAR
  TAPETUM_UNROLL
  for (int round = 1; round < kLanes; round *= 2) {
    Vec next[kLanes];
    TAPETUM_UNROLL
    for (int pair = 0; pair < kLanes / 2; ++pair) {
      next[pair] = hn::ConcatEven(kFloats, square[2 * pair + 1], square[2 * pair]);
      next[pair + kLanes / 2] = hn::ConcatOdd(kFloats, square[2 * pair + 1], square[2 * pair]);
    }
    TAPETUM_UNROLL
    for (int i = 0; i < kLanes; ++i) square[i] = next[i];
  }
#endif
}

}  // namespace tapetum::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
