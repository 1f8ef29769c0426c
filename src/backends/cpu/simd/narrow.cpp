#include "backends/cpu/simd/narrow.h"

#include <bit>

#include "backends/cpu/simd/targets.h"
#include "base/arithmetic.h"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/narrow.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/dot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapetum::cpu::HWY_NAMESPACE {
namespace {

constexpr int kBlockVectors = kRotationBlock / kLanes;

/// Without these, a vector's mean would gather in one element of each block.
constexpr float kSigns[kRotationBlock] = {1, 1, 1, -1, 1, 1, -1, 1, 1,  1,  1,  -1, -1, -1, 1,  -1,
                                          1, 1, 1, -1, 1, 1, -1, 1, -1, -1, -1, 1,  1,  1,  -1, 1};

/// One round of the transform, between lanes kSpan apart.
template <int kSpan>
HWY_INLINE Vec butterflies(Vec x) {
  if constexpr (kSpan >= kLanes) {
    return x;
  } else {
    const IntVec lane = hn::Iota(kInts, 0);
    const IntVec span = hn::Set(kInts, kSpan);
    const Vec other = hn::TableLookupLanes(x, hn::IndicesFromVec(kFloats, hn::Xor(lane, span)));
    const Vec sign =
        hn::NegMulAdd(hn::ConvertTo(kFloats, hn::And(lane, span)), splat(2.0F / kSpan), splat(1));
    return butterflies<2 * kSpan>(hn::MulAdd(x, sign, other));
  }
}

/// Stores the rotated vector, longer by the root of the block size. Returns its largest magnitude,
/// or NaN if it has an element that is not finite.
HWY_INLINE Vec rotate(const float* in, int64_t depth, float* rotated) {
  Vec peak = zero();
  Vec poison = zero();
  for (int64_t first = 0; first < depth; first += kRotationBlock) {
    Vec block[kBlockVectors];
    TAPETUM_UNROLL
    for (int v = 0; v < kBlockVectors; ++v) {
      const int64_t at = first + v * kLanes;
      const Vec x = HWY_LIKELY(at < depth) ? load(in + at, depth - at) : zero();
      block[v] = butterflies<1>(hn::Mul(x, load(kSigns + v * kLanes)));
    }
    TAPETUM_UNROLL
    for (int span = 1; span < kBlockVectors; span *= 2) {
      TAPETUM_UNROLL
      for (int v = 0; v < kBlockVectors; ++v) {
        if ((v & span) != 0) continue;
        const Vec sum = hn::Add(block[v], block[v + span]);
        block[v + span] = hn::Sub(block[v], block[v + span]);
        block[v] = sum;
      }
    }
    poison = hn::MulAdd(block[0], zero(), poison);
    TAPETUM_UNROLL
    for (int v = 0; v < kBlockVectors; ++v) {
      store(block[v], rotated + first + v * kLanes);
      peak = hn::Max(peak, hn::Abs(block[v]));
    }
  }
  // Every element of a block depends on all of its inputs, so any lane shows the poison.
  return hn::Add(hn::MaxOfLanes(kFloats, peak), poison);
}

template <bool kIsLeft>
void quantise(const float* in, int64_t depth, float* words) {
  HWY_ALIGN float rotated[kDeepestInt8];
  const Vec peak = rotate(in, depth, rotated);
  const Vec steps = hn::IfThenElseZero(hn::Gt(peak, splat(1e-30F)), hn::Div(splat(127), peak));
  const int64_t padded = round_up(depth, kRotationBlock);
  const hn::Rebind<uint8_t, Floats> bytes;
  // Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the lowest bits.
  constexpr float kRounder = 0x1.8p23F;
  Vec sum = zero();
  for (int64_t i = 0; i < padded; i += kLanes) {
    const Vec shifted =
        hn::MulAdd(load(rotated + i), steps, splat(kRounder + (kIsLeft ? kLeftByteOffset : 0)));
    hn::StoreU(hn::TruncateTo(bytes, hn::BitCast(kWords, shifted)), bytes,
               reinterpret_cast<uint8_t*>(words) + i);
    if (!kIsLeft) sum = hn::Add(sum, hn::Sub(shifted, splat(kRounder)));
  }
  float* const trailer = words + padded / 4;
  // The right side also undoes the growth of both.
  trailer[0] = hn::GetLane(peak) * (kIsLeft ? 1.0F / 127 : 1.0F / (127 * kRotationBlock));
  if (kIsLeft) return;
  const auto start = hn::NearestInt(hn::Mul(hn::SumOfLanes(kFloats, sum), splat(-kLeftByteOffset)));
  trailer[1] = std::bit_cast<float>(hn::GetLane(start));
}

constexpr NarrowRoutines kInt8Routines = {quantise<true>, quantise<false>};

#if HWY_TARGET == HWY_AVX3
void round_to_bf16(const float* in, int64_t depth, float* words) {
  for (int64_t i = 0; i < depth; i += 2 * kLanes) {
    const int64_t left = depth - i;
    const Vec second = left > kLanes ? load(in + i + kLanes, left - kLanes) : zero();
    store(to_bf16(load(in + i, left), second), words + i / 2, (left + 1) / 2);
  }
}

constexpr NarrowRoutines kBf16Routines = {round_to_bf16, round_to_bf16};
#else
constexpr NarrowRoutines kBf16Routines = {};
#endif

}  // namespace
}  // namespace tapetum::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapetum::cpu {

int64_t words_of(Format format, int64_t depth) {
  if (format == Format::kInt8) return round_up(depth, kRotationBlock) / 4 + kInt8Trailer;
  return format == Format::kBf16 ? ceil_div(depth, 2) : depth;
}

Isa isa_for(Isa isa, Format format) {
  return format == Format::kInt8 && isa == Isa::kAvx512 && !has_int8_dot(isa) ? Isa::kAvx2 : isa;
}

const NarrowRoutines& narrow_routines(Isa isa, Format format) {
  isa = isa_for(isa, format);
  return format == Format::kInt8 ? TAPETUM_FOR_ISA(isa, kInt8Routines)
                                 : TAPETUM_FOR_ISA(isa, kBf16Routines);
}

}  // namespace tapetum::cpu
#endif
