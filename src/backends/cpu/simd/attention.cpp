#include "backends/cpu/simd/attention.h"

#include <limits>

#include "backends/cpu/simd/targets.h"
#include "base/arithmetic.h"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/attention.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/amx_attention-inl.h"
#include "backends/cpu/simd/math-inl.h"
#include "backends/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapetum::cpu::HWY_NAMESPACE {
namespace {

// A tile's rows are keys while scoring, and a value's channels while mixing.
constexpr int kTileRows = kHas32Registers ? 8 : 4;
constexpr int kPanelVectors = 3;
constexpr int kPanelWidth = kPanelVectors * kLanes;
static_assert(kPanelWidth <= kMostPanelQueries);

constexpr float kLowest = std::numeric_limits<float>::lowest();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

int64_t block_keys(const AttentionShape& shape) {
  const int64_t blocks = std::max<int64_t>(1, ceil_div(shape.keys, kMostBlockKeys));
  return std::max<int64_t>(kTileRows, round_up(ceil_div(shape.keys, blocks), kTileRows));
}

/// How many elements share a word.
template <Format kFormat>
constexpr int kPerWord = kFormat == Format::kBf16 ? 2 : 1;

/// Up to a vector of words, from the next of `count` floats times `scale`.
template <Format kFormat>
HWY_INLINE Vec load_words(const float* from, int64_t count, Vec scale) {
  const Vec first = hn::Mul(load(from, count), scale);
#if HWY_TARGET == HWY_AVX3
  if constexpr (kFormat == Format::kBf16) {
    return to_bf16(first,
                   count > kLanes ? hn::Mul(load(from + kLanes, count - kLanes), scale) : zero());
  }
#endif
  return first;
}

/// One block of a packed head: keys as [key][word], then values as [group of kTileRows
/// channels][level][channel], so that both stream in the order they are read. A level is one key,
/// or in bf16 a pair of them.
template <Format kFormat>
struct Block : KeyRange {
  Block(const AttentionShape& shape, int64_t first_key)
      : KeyRange{first_key, std::min(block_keys(shape), shape.keys - first_key)},
        levels(ceil_div(count, kPerWord<kFormat>)),
        keys(first * words_per_key(shape)),
        values(keys + round_up(count, kTileRows) * key_words(shape)) {}

  static int64_t key_words(const AttentionShape& shape) {
    return ceil_div(shape.head_width, kPerWord<kFormat>);
  }

  static int64_t words_per_key(const AttentionShape& shape) {
    return key_words(shape) + round_up(shape.value_width, kTileRows) / kPerWord<kFormat>;
  }

  int64_t levels;
  int64_t keys;
  int64_t values;
};

template <Format kFormat>
size_t packed_bytes(const AttentionShape& shape) {
  return round_up(shape.keys, kTileRows) * Block<kFormat>::words_per_key(shape) * sizeof(float);
}

template <Format kFormat>
HWY_INLINE Vec value_words(const float* const* values, int64_t level, [[maybe_unused]] int64_t keys,
                           int64_t channel, int64_t count) {
  const Vec first = load(values[level * kPerWord<kFormat>] + channel, count);
#if HWY_TARGET == HWY_AVX3
  if constexpr (kFormat == Format::kBf16) {
    return pair_rounded(
        first, 2 * level + 1 < keys ? load(values[2 * level + 1] + channel, count) : zero());
  }
#endif
  return first;
}

template <Format kFormat>
void pack_block(const AttentionShape& shape, int64_t first, const float* const* keys,
                const float* const* values, std::byte* packed) {
  const Block<kFormat> block(shape, first);
  const int64_t width = shape.head_width;
  const int64_t words = block.key_words(shape);
  float* const packed_keys = reinterpret_cast<float*>(packed) + block.keys;
  // The last key fills its tile, which leaves the tile's largest score as it was.
  for (int64_t key = 0; key < round_up(block.count, kTileRows); ++key) {
    const float* from = keys[std::min(key, block.count - 1)];
    for (int64_t word = 0; word < words; word += kLanes) {
      const int64_t at = word * kPerWord<kFormat>;
      store(load_words<kFormat>(from + at, width - at, splat(1)), packed_keys + key * words + word,
            words - word);
    }
  }

  constexpr int kStep = std::max(kLanes, kTileRows);
  const int64_t channels = shape.value_width;
  float* const packed_values = reinterpret_cast<float*>(packed) + block.values;
  for (int64_t level = 0; level < block.levels; ++level) {
    for (int64_t channel = 0; channel < channels; channel += kStep) {
      HWY_ALIGN float groups[kStep];
      TAPETUM_UNROLL
      for (int i = 0; i < kStep; i += kLanes) {
        const int64_t left = channels - channel - i;
        store(
            left > 0 ? value_words<kFormat>(values, level, block.count, channel + i, left) : zero(),
            groups + i);
      }
      TAPETUM_UNROLL
      for (int i = 0; i < kStep; i += kTileRows) {
        if (channel + i >= channels) break;
        std::memcpy(packed_values + (channel + i) * block.levels + level * kTileRows, groups + i,
                    kTileRows * sizeof(float));
      }
    }
  }
}

/// The rows of each part of the scratch memory. A row has a float for each query of the panel.
struct ScratchRows {
  explicit ScratchRows(const AttentionShape& shape)
      : queries(round_up(shape.head_width, kLanes)),
        results(round_up(shape.value_width, std::max(kLanes, kTileRows))),
        row_bias(round_up(shape.key_rows, kLanes)),
        column_bias(round_up(shape.key_columns, kLanes)) {}

  int64_t queries;
  int64_t results;
  int64_t row_bias;
  int64_t column_bias;
};

size_t scratch_bytes(const AttentionShape& shape) {
  const ScratchRows rows(shape);
  return (rows.queries + rows.results + rows.row_bias + rows.column_bias + kMostBlockKeys) *
         kPanelWidth * sizeof(float);
}

/// Attention for up to kVectors vectors of queries. Scores are kept as base-2 logarithms.
template <Format kFormat, int kVectors>
class Panel {
  using KeyBlock = Block<kFormat>;

 public:
  Panel(const AttentionShape& shape, const Query* queries, int count, float* scratch)
      : shape_(shape), queries_(queries), count_(count) {
    const ScratchRows rows(shape);
    transposed_ = scratch;
    results_ = transposed_ + rows.queries * kWidth;
    row_bias_ = results_ + rows.results * kWidth;
    column_bias_ = row_bias_ + rows.row_bias * kWidth;
    scores_ = column_bias_ + rows.column_bias * kWidth;
    std::fill_n(results_, rows.results * kWidth, 0.0F);
    for (int v = 0; v < kVectors; ++v) {
      peak_[v] = splat(kLowest);
      total_[v] = zero();
    }
  }

  void attend(const float* packed) {
    prepare_queries();
    const int64_t step = block_keys(shape_);
    for (int64_t first = 0; first < shape_.keys; first += step) {
      const KeyBlock block(shape_, first);
      if (shape_.key_rows > 0) {
        score<true>(block, packed + block.keys);
      } else {
        score<false>(block, packed + block.keys);
      }
      if (queries_[0].mask != nullptr) add_mask(block);
      exponentiate(block);
      mix(block, packed + block.values);
    }
    write_results();
  }

#if HWY_TARGET == HWY_AVX3
  void attend_on_amx(const float* packed) {
    prepare_queries();
    AmxBlock::Unit unit;
    const int64_t step = AmxBlock::block_keys(shape_);
    for (int64_t first = 0; first < shape_.keys; first += step) {
      const AmxBlock block(shape_, first);
      block.score(unit, packed, {transposed_, kWidth}, {scores_, kWidth});
      if (shape_.key_rows > 0) {
        finish_scores<true>(block);
      } else {
        finish_scores<false>(block);
      }
      if (queries_[0].mask != nullptr) add_mask(block);
      exponentiate(block);
      if (first > 0) decay_results();
      block.mix(unit, packed, {scores_, kWidth}, {results_, kWidth});
    }
    write_results();
  }
#endif

 private:
  static constexpr int kWidth = kVectors * kLanes;

  HWY_INLINE void prepare_queries() {
    transpose_queries();
    if (shape_.terms_given) {
      take_terms(&Query::row_table, shape_.key_rows, row_bias_);
      take_terms(&Query::column_table, shape_.key_columns, column_bias_);
    } else if (shape_.key_rows > 0) {
      project_positions(&Query::row_table, shape_.key_rows, row_bias_);
      project_positions(&Query::column_table, shape_.key_columns, column_bias_);
    }
  }

  /// Adds at least one level to a tile. `rows` are the next of the packed head, which is read in
  /// order, so this also asks for what comes a few tiles later.
  template <int kStep>
  static HWY_INLINE void accumulate(Tile<kFormat, kTileRows, kVectors>& tile,
                                    const float* const (&rows)[kTileRows], const float* panel,
                                    int64_t levels) {
    constexpr int64_t kAhead = 1024;
    int64_t level = 0;
    do {
      tile.accumulate(rows, level * kStep, panel + level * kWidth);
      __builtin_prefetch(rows[0] + kAhead + level * kTileRows);
    } while (++level < levels);
  }

  /// The last query fills the spare lanes.
  HWY_INLINE const Query& query(int v, int lane) const {
    return queries_[std::min(v * kLanes + lane, count_ - 1)];
  }

  HWY_NOINLINE void transpose_queries() {
    const Vec scale = splat(shape_.scale * kLog2E);
    const int64_t width = shape_.head_width;
    for (int v = 0; v < kVectors; ++v) {
      for (int64_t channel = 0; channel < width; channel += kLanes * kPerWord<kFormat>) {
        Vec square[kLanes];
        TAPETUM_UNROLL
        for (int i = 0; i < kLanes; ++i)
          square[i] = load_words<kFormat>(query(v, i).vector + channel, width - channel, scale);
        store_transposed(square, transposed_ + channel / kPerWord<kFormat> * kWidth + v * kLanes);
      }
    }
  }

  static HWY_INLINE void store_transposed(Vec (&square)[kLanes], float* to) {
    transpose_square(square);
    TAPETUM_UNROLL
    for (int i = 0; i < kLanes; ++i) store(square[i], to + i * kWidth);
  }

  HWY_NOINLINE void take_terms(const float* Query::*terms, int64_t positions, float* bias) {
    for (int v = 0; v < kVectors; ++v) {
      for (int64_t position = 0; position < positions; position += kLanes) {
        Vec square[kLanes];
        for (int i = 0; i < kLanes; ++i) {
          const Vec term = load(query(v, i).*terms + position, positions - position);
          // As for a whole mask, two of the lowest float must not overflow into "no key at all".
          square[i] = hn::IfThenElse(hn::Eq(term, splat(-kInfinity)), term,
                                     hn::Max(splat(kLowest / 2), hn::Mul(term, splat(kLog2E))));
        }
        store_transposed(square, bias + position * kWidth + v * kLanes);
      }
    }
  }

  /// bias[position][query] = query . table[position]
  HWY_NOINLINE void project_positions(const float* Query::*table, int64_t positions, float* bias) {
    // Enough independent sums to hide their latency, with their pointers still in registers.
    constexpr int kTogether = std::min(kLanes, 4);
    const int64_t stride = round_up(positions, kLanes);
    for (int v = 0; v < kVectors; ++v) {
      for (int64_t position = 0; position < positions; position += kLanes) {
        Vec square[kLanes];
        for (int first = 0; first < kLanes; first += kTogether) {
          Vec sums[kTogether];
          const float* vectors[kTogether];
          const float* tables[kTogether];
          TAPETUM_UNROLL
          for (int i = 0; i < kTogether; ++i) {
            sums[i] = zero();
            vectors[i] = query(v, first + i).vector;
            tables[i] = query(v, first + i).*table + position;
          }
          for (int64_t channel = 0; channel < shape_.head_width; ++channel) {
            TAPETUM_UNROLL
            for (int i = 0; i < kTogether; ++i) {
              sums[i] = hn::MulAdd(splat(vectors[i][channel]), load(tables[i] + channel * stride),
                                   sums[i]);
            }
          }
          TAPETUM_UNROLL
          for (int i = 0; i < kTogether; ++i) square[first + i] = hn::Mul(sums[i], splat(kLog2E));
        }
        store_transposed(square, bias + position * kWidth + v * kLanes);
      }
    }
  }

  template <bool kHasPositions>
  HWY_NOINLINE void score(const KeyBlock& block, const float* keys) {
    const int64_t width = KeyBlock::key_words(shape_);
    const int64_t key_columns = shape_.key_columns;
    const float* const transposed = transposed_;
    int64_t key_row = kHasPositions ? block.first / key_columns : 0;
    int64_t key_column = kHasPositions ? block.first % key_columns : 0;
    Vec peak[kVectors];
    TAPETUM_UNROLL
    for (int v = 0; v < kVectors; ++v) peak[v] = peak_[v];

    for (int64_t key = 0; key < block.count; key += kTileRows) {
      Tile<kFormat, kTileRows, kVectors> tile;
      if constexpr (!kHasPositions) {
        tile.clear();
      } else {
        TAPETUM_UNROLL
        for (int r = 0; r < kTileRows; ++r) {
          TAPETUM_UNROLL
          for (int v = 0; v < kVectors; ++v) {
            tile.sums[r][v] = hn::Add(load(row_bias_ + key_row * kWidth + v * kLanes),
                                      load(column_bias_ + key_column * kWidth + v * kLanes));
          }
          if (key + r + 1 < block.count && ++key_column == key_columns) {
            key_column = 0;
            ++key_row;
          }
        }
      }
      const float* rows[kTileRows];
      TAPETUM_UNROLL
      for (int r = 0; r < kTileRows; ++r) rows[r] = keys + (key + r) * width;
      accumulate<1>(tile, rows, transposed, width);
      tile.store_to(scores_ + key * kWidth, kWidth);
      TAPETUM_UNROLL
      for (int r = 0; r < kTileRows; ++r) {
        TAPETUM_UNROLL
        for (int v = 0; v < kVectors; ++v) peak[v] = hn::Max(peak[v], tile.sums[r][v]);
      }
    }
    TAPETUM_UNROLL
    for (int v = 0; v < kVectors; ++v) next_peak_[v] = peak[v];
  }

  /// What `score` does besides its product.
  template <bool kHasPositions>
  HWY_NOINLINE void finish_scores(const KeyRange& block) {
    const int64_t key_columns = shape_.key_columns;
    int64_t key_row = kHasPositions ? block.first / key_columns : 0;
    int64_t key_column = kHasPositions ? block.first % key_columns : 0;
    float* const scores = scores_;
    const auto finish = [&](int64_t key, Vec(&peak)[kVectors]) HWY_ATTR {
      TAPETUM_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        Vec score = load(scores + key * kWidth + v * kLanes);
        if constexpr (kHasPositions) {
          score = hn::Add(score, hn::Add(load(row_bias_ + key_row * kWidth + v * kLanes),
                                         load(column_bias_ + key_column * kWidth + v * kLanes)));
          store(score, scores + key * kWidth + v * kLanes);
        }
        peak[v] = hn::Max(peak[v], score);
      }
      if (kHasPositions && ++key_column == key_columns) {
        key_column = 0;
        ++key_row;
      }
    };
    // Two chains of maxima hide their latency.
    Vec even[kVectors];
    Vec odd[kVectors];
    TAPETUM_UNROLL
    for (int v = 0; v < kVectors; ++v) even[v] = odd[v] = peak_[v];
    for (int64_t key = 0, count = block.count; key < count; key += 2) {
      finish(key, even);
      if (key + 1 < count) finish(key + 1, odd);
    }
    TAPETUM_UNROLL
    for (int v = 0; v < kVectors; ++v) next_peak_[v] = hn::Max(even[v], odd[v]);
  }

  /// What `mix` does besides its product.
  HWY_NOINLINE void decay_results() {
    for (float* row = results_; row < results_ + shape_.value_width * kWidth; row += kWidth) {
      TAPETUM_UNROLL
      for (int v = 0; v < kVectors; ++v)
        store(hn::Mul(load(row + v * kLanes), decay_[v]), row + v * kLanes);
    }
  }

  HWY_NOINLINE void add_mask(const KeyRange& block) {
    for (int v = 0; v < kVectors; ++v) {
      next_peak_[v] = peak_[v];
      for (int64_t key = 0; key < block.count; key += kLanes) {
        Vec square[kLanes];
        for (int i = 0; i < kLanes; ++i) {
          const float* mask = query(v, i).mask;
          square[i] = shape_.mask_step == 0 ? splat(*mask)
                                            : load(mask + block.first + key, block.count - key);
        }
        transpose_square(square);
        for (int i = 0; i < kLanes && key + i < block.count; ++i) {
          float* const score = scores_ + (key + i) * kWidth + v * kLanes;
          // Exports mask with the lowest float, which must not overflow into "no key at all".
          const Vec finite =
              hn::Max(splat(kLowest), hn::MulAdd(square[i], splat(kLog2E), load(score)));
          const Vec masked =
              hn::IfThenElse(hn::Eq(square[i], splat(-kInfinity)), square[i], finite);
          store(masked, score);
          next_peak_[v] = hn::Max(next_peak_[v], masked);
        }
      }
    }
  }

  /// The weights of one level, as words. Adds them to `total`.
  static HWY_INLINE Vec weigh(const float* score, Vec peak, Vec& total) {
#if HWY_TARGET == HWY_AVX3
    if constexpr (kFormat == Format::kBf16) {
      // Truncation makes every weight a little small, and so the total, which cancels that.
      const Vec weights = pair_truncated(rough_exp2(hn::Sub(load(score), peak)),
                                         rough_exp2(hn::Sub(load(score + kWidth), peak)));
      constexpr int kTwoOnes = 0x3f803f80;
      total = Dot<kFormat>::add(total, weights, as_floats(hn::Set(kInts, kTwoOnes)));
      return weights;
    }
#endif
    const Vec weights = exp2(hn::Sub(load(score), peak));
    total = hn::Add(total, weights);
    return weights;
  }

  HWY_NOINLINE void exponentiate(const KeyRange& block) {
    Vec peak[kVectors];
    Vec total[kVectors];
    TAPETUM_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      peak[v] = next_peak_[v];
      total[v] = zero();
    }
    float* const scores = scores_;
    // A last key without a partner is paired with one of no weight.
    if (block.count % kPerWord<kFormat> != 0)
      std::fill_n(scores + block.count * kWidth, kWidth, -kInfinity);
    const int64_t levels = ceil_div(block.count, kPerWord<kFormat>);
    for (int64_t level = 0; level < levels; ++level) {
      TAPETUM_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const float* const score = scores + level * kPerWord<kFormat> * kWidth + v * kLanes;
        store(weigh(score, peak[v], total[v]), scores + level * kWidth + v * kLanes);
      }
    }
    TAPETUM_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      decay_[v] = exp2(hn::Sub(peak_[v], peak[v]));
      total_[v] = hn::MulAdd(total_[v], decay_[v], total[v]);
      peak_[v] = peak[v];
    }
  }

  HWY_NOINLINE void mix(const KeyBlock& block, const float* values) {
    const float* const weights = scores_;
    const int64_t levels = block.levels;
    for (int64_t channel = 0; channel < shape_.value_width; channel += kTileRows) {
      Tile<kFormat, kTileRows, kVectors> tile;
      tile.load_from(results_ + channel * kWidth, kWidth);
      const float* rows[kTileRows];
      TAPETUM_UNROLL
      for (int r = 0; r < kTileRows; ++r) {
        rows[r] = values + channel * levels + r;
        TAPETUM_UNROLL
        for (int v = 0; v < kVectors; ++v) tile.sums[r][v] = hn::Mul(tile.sums[r][v], decay_[v]);
      }
      accumulate<kTileRows>(tile, rows, weights, levels);
      tile.store_to(results_ + channel * kWidth, kWidth);
    }
  }

  HWY_NOINLINE void write_results() {
    const int64_t width = shape_.value_width;
    for (int v = 0; v < kVectors; ++v) {
      const Vec share = hn::IfThenZeroElse(hn::Eq(total_[v], zero()), hn::Div(splat(1), total_[v]));
      for (int64_t channel = 0; channel < width; channel += kLanes) {
        Vec square[kLanes];
        TAPETUM_UNROLL
        for (int i = 0; i < kLanes; ++i) {
          square[i] = hn::Mul(load(results_ + (channel + i) * kWidth + v * kLanes), share);
        }
        transpose_square(square);
        TAPETUM_UNROLL
        for (int i = 0; i < kLanes; ++i)
          store(square[i], query(v, i).result + channel, width - channel);
      }
    }
  }

  /// The largest score before this block, and with it.
  Vec peak_[kVectors];
  Vec next_peak_[kVectors];
  /// How much the new peak shrinks what was summed before.
  Vec decay_[kVectors];
  Vec total_[kVectors];
  const AttentionShape shape_;
  const Query* queries_;
  int count_;
  float* transposed_;
  float* results_;
  float* row_bias_;
  float* column_bias_;
  float* scores_;
};

template <Format kFormat>
void attend(const AttentionShape& shape, const std::byte* packed, const Query* queries, int count,
            std::byte* scratch) {
  const auto* keys = reinterpret_cast<const float*>(packed);
  auto* memory = reinterpret_cast<float*>(scratch);
  if (count > 2 * kLanes) {
    Panel<kFormat, 3>(shape, queries, count, memory).attend(keys);
  } else if (count > kLanes) {
    Panel<kFormat, 2>(shape, queries, count, memory).attend(keys);
  } else {
    Panel<kFormat, 1>(shape, queries, count, memory).attend(keys);
  }
}

template <Format kFormat>
constexpr AttentionRoutines kRoutinesFor = {
    kLanes,        kPanelWidth,         block_keys,     packed_bytes<kFormat>,
    scratch_bytes, pack_block<kFormat>, attend<kFormat>};

constexpr AttentionRoutines kRoutines[] = {kRoutinesFor<Format::kFp32>, kRoutinesFor<kHalfFormat>};

#if HWY_TARGET == HWY_AVX3
void attend_on_amx(const AttentionShape& shape, const std::byte* packed, const Query* queries,
                   int count, std::byte* scratch) {
  const auto* keys = reinterpret_cast<const float*>(packed);
  auto* memory = reinterpret_cast<float*>(scratch);
  if (count > kLanes) {
    Panel<Format::kBf16, 2>(shape, queries, count, memory).attend_on_amx(keys);
  } else {
    Panel<Format::kBf16, 1>(shape, queries, count, memory).attend_on_amx(keys);
  }
}

constexpr AttentionRoutines kAmxRoutines = {
    kLanes,        kAmxSums,       AmxBlock::block_keys, AmxBlock::packed_bytes,
    scratch_bytes, AmxBlock::pack, attend_on_amx};
#endif

}  // namespace
}  // namespace tapetum::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapetum::cpu {

const AttentionRoutines& attention_routines(Isa isa, Format format) {
#if defined(__x86_64__)
  if (isa == Isa::kAmx && format == Format::kBf16) return N_AVX3::kAmxRoutines;
#endif
  return TAPETUM_FOR_ISA(isa, kRoutines)[format == Format::kBf16 ? 1 : 0];
}

}  // namespace tapetum::cpu
#endif
