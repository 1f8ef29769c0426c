#include "backends/cpu/simd/attention.h"

#include <limits>

#include "backends/cpu/simd/targets.h"
#include "base/arithmetic.h"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/attention.cpp"
#include <hwy/foreach_target.h>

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

/// One block of a packed head: keys as [key][head width], then values as
/// [group of kTileRows channels][key][channel], so that both stream in the order they are read.
struct Block {
  Block(const AttentionShape& shape, int64_t first_key)
      : first(first_key),
        count(std::min(block_keys(shape), shape.keys - first)),
        keys(first * floats_per_key(shape)),
        values(keys + round_up(count, kTileRows) * shape.head_width) {}

  static int64_t floats_per_key(const AttentionShape& shape) {
    return shape.head_width + round_up(shape.value_width, kTileRows);
  }

  int64_t first;
  int64_t count;
  int64_t keys;
  int64_t values;
};

size_t packed_bytes(const AttentionShape& shape) {
  return round_up(shape.keys, kTileRows) * Block::floats_per_key(shape) * sizeof(float);
}

void pack_block(const AttentionShape& shape, int64_t first, const float* const* keys,
                const float* const* values, std::byte* packed) {
  const Block block(shape, first);
  const int64_t width = shape.head_width;
  float* const packed_keys = reinterpret_cast<float*>(packed) + block.keys;
  float* const packed_values = reinterpret_cast<float*>(packed) + block.values;
  // The last key fills its tile, which leaves the tile's largest score as it was.
  for (int64_t key = 0; key < round_up(block.count, kTileRows); ++key) {
    const float* from = keys[std::min(key, block.count - 1)];
    for (int64_t i = 0; i < width; i += kLanes) {
      store(load(from + i, width - i), packed_keys + key * width + i, width - i);
    }
  }
  const int64_t whole = shape.value_width / kTileRows * kTileRows;
  for (int64_t key = 0; key < block.count; ++key) {
    float* const to = packed_values + key * kTileRows;
    for (int64_t channel = 0; channel < whole; channel += kTileRows) {
      std::memcpy(to + channel * block.count, values[key] + channel, kTileRows * sizeof(float));
    }
    for (int i = 0; whole < shape.value_width && i < kTileRows; ++i) {
      to[whole * block.count + i] = whole + i < shape.value_width ? values[key][whole + i] : 0;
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
template <int kVectors>
class Panel {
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
    transpose_queries();
    if (shape_.key_rows > 0) {
      project_positions(&Query::row_table, shape_.key_rows, row_bias_);
      project_positions(&Query::column_table, shape_.key_columns, column_bias_);
    }
    const int64_t step = block_keys(shape_);
    for (int64_t first = 0; first < shape_.keys; first += step) {
      const Block block(shape_, first);
      score(block, packed + block.keys);
      if (queries_[0].mask != nullptr) add_mask(block);
      exponentiate(block);
      mix(block, packed + block.values);
    }
    write_results();
  }

 private:
  static constexpr int kWidth = kVectors * kLanes;

  /// The last query fills the spare lanes.
  HWY_INLINE const Query& query(int v, int lane) const {
    return queries_[std::min(v * kLanes + lane, count_ - 1)];
  }

  HWY_NOINLINE void transpose_queries() {
    const Vec scale = splat(shape_.scale * kLog2E);
    const int64_t width = shape_.head_width;
    for (int v = 0; v < kVectors; ++v) {
      for (int64_t channel = 0; channel < width; channel += kLanes) {
        Vec square[kLanes];
        TAPETUM_UNROLL
        for (int i = 0; i < kLanes; ++i)
          square[i] = load(query(v, i).vector + channel, width - channel);
        store_transposed(square, scale, transposed_ + channel * kWidth + v * kLanes);
      }
    }
  }

  static HWY_INLINE void store_transposed(Vec (&square)[kLanes], Vec scale, float* to) {
    transpose_square(square);
    TAPETUM_UNROLL
    for (int i = 0; i < kLanes; ++i) store(hn::Mul(square[i], scale), to + i * kWidth);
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
          for (int i = 0; i < kTogether; ++i) square[first + i] = sums[i];
        }
        store_transposed(square, splat(kLog2E), bias + position * kWidth + v * kLanes);
      }
    }
  }

  HWY_NOINLINE void score(const Block& block, const float* keys) {
    const int64_t width = shape_.head_width;
    const int64_t key_columns = shape_.key_columns;
    const float* const transposed = transposed_;
    int64_t key_row = key_columns > 0 ? block.first / key_columns : 0;
    int64_t key_column = key_columns > 0 ? block.first % key_columns : 0;
    Vec peak[kVectors];
    TAPETUM_UNROLL
    for (int v = 0; v < kVectors; ++v) peak[v] = peak_[v];

    for (int64_t key = 0; key < block.count; key += kTileRows) {
      Tile<kTileRows, kVectors> tile;
      if (key_columns == 0) {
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
      for (int64_t channel = 0; channel < width; ++channel) {
        tile.accumulate(rows, channel, transposed + channel * kWidth);
      }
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

  HWY_NOINLINE void add_mask(const Block& block) {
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

  HWY_NOINLINE void exponentiate(const Block& block) {
    Vec peak[kVectors];
    Vec total[kVectors];
    TAPETUM_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      peak[v] = next_peak_[v];
      total[v] = zero();
    }
    float* const end = scores_ + block.count * kWidth;
    for (float* row = scores_; row != end; row += kWidth) {
      TAPETUM_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Vec weight = exp2(hn::Sub(load(row + v * kLanes), peak[v]));
        store(weight, row + v * kLanes);
        total[v] = hn::Add(total[v], weight);
      }
    }
    TAPETUM_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      decay_[v] = exp2(hn::Sub(peak_[v], peak[v]));
      total_[v] = hn::MulAdd(total_[v], decay_[v], total[v]);
      peak_[v] = peak[v];
    }
  }

  HWY_NOINLINE void mix(const Block& block, const float* values) {
    const float* const weights = scores_;
    const int64_t count = block.count;
    for (int64_t channel = 0; channel < shape_.value_width; channel += kTileRows) {
      Tile<kTileRows, kVectors> tile;
      tile.load_from(results_ + channel * kWidth, kWidth);
      const float* rows[kTileRows];
      TAPETUM_UNROLL
      for (int r = 0; r < kTileRows; ++r) {
        rows[r] = values + channel * count + r;
        TAPETUM_UNROLL
        for (int v = 0; v < kVectors; ++v) tile.sums[r][v] = hn::Mul(tile.sums[r][v], decay_[v]);
      }
      for (int64_t key = 0; key < count; ++key) {
        tile.accumulate(rows, key * kTileRows, weights + key * kWidth);
      }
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

void attend(const AttentionShape& shape, const std::byte* packed, const Query* queries, int count,
            std::byte* scratch) {
  const auto* keys = reinterpret_cast<const float*>(packed);
  auto* memory = reinterpret_cast<float*>(scratch);
  if (count > 2 * kLanes) {
    Panel<3>(shape, queries, count, memory).attend(keys);
  } else if (count > kLanes) {
    Panel<2>(shape, queries, count, memory).attend(keys);
  } else {
    Panel<1>(shape, queries, count, memory).attend(keys);
  }
}

constexpr AttentionRoutines kRoutines = {kLanes,        kPanelWidth, block_keys, packed_bytes,
                                         scratch_bytes, pack_block,  attend};

}  // namespace
}  // namespace tapetum::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapetum::cpu {

const AttentionRoutines& attention_routines(Isa isa) { return TAPETUM_FOR_ISA(isa, kRoutines); }

}  // namespace tapetum::cpu
#endif
