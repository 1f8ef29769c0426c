// For each format, the instruction that multiplies words lane by lane and adds to 32-bit sums.

#if defined(TAPETUM_SIMD_DOT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPETUM_SIMD_DOT_INL_H
#undef TAPETUM_SIMD_DOT_INL_H
#else
#define TAPETUM_SIMD_DOT_INL_H
#endif

#include "backends/cpu/format.h"
#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapetum::cpu::HWY_NAMESPACE {

template <Format kFormat>
struct Dot;

template <>
struct Dot<Format::kFp32> {
  static HWY_INLINE Vec add(Vec sums, Vec left, Vec right) { return hn::MulAdd(left, right, sums); }
};

#if HWY_TARGET == HWY_AVX3

// Assembly, because Highway's AVX-512 target leaves these extensions out, and GCC 12 spills
// registers around their intrinsics.
inline constexpr Format kHalfFormat = Format::kBf16;
/// VNNI takes its left bytes as unsigned, so they are stored 128 higher.
inline constexpr int kLeftByteOffset = 128;

template <>
struct Dot<Format::kBf16> {
  static HWY_INLINE Vec add(Vec sums, Vec left, Vec right) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums.raw) : "v"(left.raw), "v"(right.raw));
    return sums;
  }
};

template <>
struct Dot<Format::kInt8> {
  static HWY_INLINE Vec add(Vec sums, Vec left, Vec right) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(left.raw), "v"(right.raw));
    return sums;
  }
};

/// Rounds two vectors of floats to one of bf16, in order.
HWY_INLINE Vec to_bf16(Vec first, Vec second) {
  Vec words;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(words.raw) : "v"(first.raw), "v"(second.raw));
  return words;
}

HWY_INLINE Vec permute_halves(Vec first, Vec second, __m512i order) {
  return Vec{_mm512_castsi512_ps(_mm512_permutex2var_epi16(_mm512_castps_si512(first.raw), order,
                                                           _mm512_castps_si512(second.raw)))};
}

HWY_INLINE __m512i half_order(int low, int high, int step) {
  const auto lane = hn::Iota(kInts, 0);
  return hn::Add(hn::Mul(lane, hn::Set(kInts, step * 0x10001)), hn::Set(kInts, high << 16 | low))
      .raw;
}

/// In each lane, a word of that lane's two floats, rounded to bf16.
HWY_INLINE Vec pair_rounded(Vec first, Vec second) {
  const Vec words = to_bf16(first, second);
  return permute_halves(words, words, half_order(0, kLanes, 1));
}

/// As pair_rounded, but cut short, in half the instructions.
HWY_INLINE Vec pair_truncated(Vec first, Vec second) {
  return permute_halves(first, second, half_order(1, 2 * kLanes + 1, 2));
}

#else

/// What stands in for bf16 in tables, where it is never chosen.
inline constexpr Format kHalfFormat = Format::kFp32;
inline constexpr int kLeftByteOffset = 0;

template <>
struct Dot<Format::kInt8> {
  static HWY_INLINE Vec add(Vec sums, Vec left, Vec right) {
#if HWY_TARGET == HWY_AVX2
    // The multiply wants an unsigned side, so the sign moves across. Within +-127 nothing
    // saturates.
    const __m256i a = _mm256_castps_si256(left.raw);
    const __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(a),
                                               _mm256_sign_epi8(_mm256_castps_si256(right.raw), a));
    const IntVec total{_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))};
#elif TAPETUM_NEON
    // For cores without SDOT. Within +-127 two products fit in 16 bits.
    const int8x16_t a = vreinterpretq_s8_f32(left.raw);
    const int8x16_t b = vreinterpretq_s8_f32(right.raw);
    const int16x8_t pairs =
        vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
    const IntVec total(vpaddlq_s16(pairs));
#else
    const IntVec total = hn::Add(hn::Add(product<0>(left, right), product<8>(left, right)),
                                 hn::Add(product<16>(left, right), product<24>(left, right)));
#endif
    return as_floats(hn::Add(as_ints(sums), total));
  }

 private:
  template <int kShift>
  static HWY_INLINE IntVec byte(Vec words) {
    return hn::ShiftRight<24>(
        hn::BitCast(kInts, hn::ShiftLeft<kShift>(hn::BitCast(kWords, words))));
  }

  template <int kShift>
  static HWY_INLINE IntVec product(Vec left, Vec right) {
    return hn::Mul(byte<kShift>(left), byte<kShift>(right));
  }
};

#endif

#if TAPETUM_NEON
/// Replaces Dot<Format::kInt8> where has_int8_dot. Reads only the first lane of `left`.
struct Sdot {
  static HWY_INLINE Vec add(Vec sums, Vec left, Vec right) {
    // Only the assembler is told of the later architecture, so nothing else comes to need it.
    asm(
#ifndef __ARM_FEATURE_DOTPROD
        ".arch armv8.4-a+simd\n"
#endif
        "sdot %0.4s, %1.16b, %2.4b[0]"
        : "+w"(sums.raw)
        : "w"(right.raw), "w"(hn::GetLane(left)));
    return sums;
  }
};
#endif

}  // namespace tapetum::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
