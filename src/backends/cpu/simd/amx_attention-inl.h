// Attention's two products on the matrix unit, and the packing that they need.

#if defined(TAPETUM_SIMD_AMX_ATTENTION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPETUM_SIMD_AMX_ATTENTION_INL_H
#undef TAPETUM_SIMD_AMX_ATTENTION_INL_H
#else
#define TAPETUM_SIMD_AMX_ATTENTION_INL_H
#endif

#include "backends/cpu/simd/amx-inl.h"
#include "backends/cpu/simd/attention.h"
#include "base/arithmetic.h"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace tapetum::cpu::HWY_NAMESPACE {

/// One block of a packed head: keys as [key][word], then values as [channel][pair of keys]. Zeros
/// fill every side to whole registers.
class AmxBlock : public KeyRange {
 public:
  using Unit = AmxSums<Format::kBf16>;

  static int64_t block_keys(const AttentionShape& shape) {
    const int64_t blocks = std::max<int64_t>(1, ceil_div(shape.keys, kMostBlockKeys));
    return std::max(kKeysInStep, round_up(ceil_div(shape.keys, blocks), kKeysInStep));
  }

  static size_t packed_bytes(const AttentionShape& shape) {
    return round_up(shape.keys, kKeysInStep) * (key_words(shape) + channels(shape) / 2) *
           sizeof(float);
  }

  static void pack(const AttentionShape& shape, int64_t first, const float* const* keys,
                   const float* const* values, std::byte* packed) {
    const AmxBlock block(shape, first);
    block.pack_keys(shape.head_width, keys, reinterpret_cast<float*>(packed) + block.keys_);
    block.pack_values(shape.value_width, values, reinterpret_cast<float*>(packed) + block.values_);
  }

  AmxBlock(const AttentionShape& shape, int64_t first_key)
      : KeyRange{first_key, std::min(block_keys(shape), shape.keys - first_key)},
        words_(key_words(shape)),
        channels_(channels(shape)),
        pairs_(round_up(count, kKeysInStep) / 2),
        keys_(first * (words_ + channels_ / 2)),
        values_(keys_ + 2 * pairs_ * words_) {}

  /// scores[key][query], from queries as [word][query].
  HWY_INLINE void score(Unit& unit, const float* packed, ConstRows queries, Rows scores) const {
    for (int64_t key = 0; key < count; key += kAmxSums) {
      unit.start(count - key > kAmxSide ? kAmxSums : kAmxSide, queries.stride);
      unit.add({packed + keys_ + key * words_, words_}, queries, words_);
      unit.store_to(scores.from(key, 0));
    }
  }

  /// Adds to results[channel][query], from weights as [pair of keys][query].
  HWY_INLINE void mix(Unit& unit, const float* packed, Rows weights, Rows results) const {
    std::fill(weights.row(ceil_div(count, 2)), weights.row(pairs_), 0.0F);
    for (int64_t channel = 0; channel < channels_; channel += kAmxSums) {
      unit.start(std::min(kAmxSums, channels_ - channel), weights.stride, results.from(channel, 0));
      unit.add({packed + values_ + channel * pairs_, pairs_}, weights, pairs_);
      unit.store_to(results.from(channel, 0));
    }
  }

 private:
  static constexpr int64_t kKeysInStep = 2 * kAmxSide;

  static int64_t key_words(const AttentionShape& shape) {
    return round_up(ceil_div(shape.head_width, 2), kAmxSide);
  }

  static int64_t channels(const AttentionShape& shape) {
    return round_up(shape.value_width, kAmxSide);
  }

  /// Zeros past the last key or the last channel.
  HWY_INLINE Vec part(const float* const* rows, int64_t key, int64_t channel, int64_t width) const {
    return key < count && channel < width ? load(rows[key] + channel, width - channel) : zero();
  }

  void pack_keys(int64_t width, const float* const* keys, float* packed) const {
    for (int64_t key = 0; key < 2 * pairs_; ++key) {
      for (int64_t word = 0; word < words_; word += kLanes) {
        store(to_bf16(part(keys, key, 2 * word, width), part(keys, key, 2 * word + kLanes, width)),
              packed + key * words_ + word);
      }
    }
  }

  void pack_values(int64_t width, const float* const* values, float* packed) const {
    for (int64_t pair = 0; pair < pairs_; pair += kLanes) {
      for (int64_t channel = 0; channel < channels_; channel += kLanes) {
        Vec square[kLanes];
        TAPETUM_UNROLL
        for (int i = 0; i < kLanes; ++i) {
          const int64_t key = 2 * (pair + i);
          square[i] = pair_rounded(part(values, key, channel, width),
                                   part(values, key + 1, channel, width));
        }
        transpose_square(square);
        TAPETUM_UNROLL
        for (int i = 0; i < kLanes; ++i) store(square[i], packed + (channel + i) * pairs_ + pair);
      }
    }
  }

  int64_t words_;
  int64_t channels_;
  int64_t pairs_;
  int64_t keys_;
  int64_t values_;
};

}  // namespace tapetum::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
