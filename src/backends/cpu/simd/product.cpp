#include "backends/cpu/simd/product.h"

#include "backends/cpu/simd/narrow.h"
#include "backends/cpu/simd/targets.h"
#include "base/arithmetic.h"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/product.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/amx-inl.h"
#include "backends/cpu/simd/tile-inl.h"
#include "backends/cpu/simd/unary-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapetum::cpu::HWY_NAMESPACE {
namespace {

constexpr int kPanelVectors = kHas32Registers ? 3 : 2;
constexpr int kPanelWidth = kPanelVectors * kLanes;

/// One panel times one slab of the left matrix.
struct Strip {
  const Product& product;
  int64_t column;
  int64_t columns;
  int64_t first_level;
  int64_t levels;
  bool finishes;
  /// The part of the panels that the next strip reads.
  const float* upcoming;
  /// How much of the product's lookahead each tile fetches.
  int64_t portion;
};

struct Epilogue {
  template <Vec (*kActivation)(Vec)>
  static void run(ConstRows sums, int64_t rows, int64_t columns, ConstRows residual, Rows out) {
    for (int64_t column = 0; column < columns; column += kLanes) {
      const int64_t count = columns - column;
      for (int64_t row = 0; row < rows; ++row) {
        Vec result = kActivation(load(sums.row(row) + column));
        if (residual.data != nullptr)
          result = hn::Add(result, load(residual.row(row) + column, count));
        store(result, out.row(row) + column, count);
      }
    }
  }
};

HWY_NOINLINE void finish_tile(Unary activation, ConstRows sums, int64_t rows, int64_t columns,
                              ConstRows residual, Rows out) {
  with_unary<Epilogue>(activation, sums, rows, columns, residual, out);
}

template <Format kFormat, class Step = Dot<kFormat>>
struct Multiplier {
  static constexpr bool kInt8 = kFormat == Format::kInt8;
  // 24 of 32 registers hold sums, or 12 of 16; AVX2's int8 needs four more for its steps.
  static constexpr int kRows = kHas32Registers ? 8 : kInt8 ? 4 : 6;

  /// The sums so far of a tile at the matrix's edge, copied to where a whole tile can be read.
  static HWY_NOINLINE void gather_edge(ConstRows partial, int64_t rows, int64_t columns,
                                       Rows whole) {
    std::fill_n(whole.data, kRows * whole.stride, 0.0F);
    for (int64_t row = 0; row < rows; ++row) std::copy_n(partial.row(row), columns, whole.row(row));
  }

  template <int kVectors>
  static HWY_INLINE void dequantise(Tile<kFormat, kRows, kVectors, Step>& tile,
                                    const float* const (&left)[kRows], int64_t levels,
                                    const float* column_scales, const float* bias) {
    TAPETUM_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vec scale = load(column_scales + v * kLanes);
      const Vec offset = load(bias + v * kLanes);
      TAPETUM_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const Vec sum = hn::ConvertTo(kFloats, as_ints(tile.sums[r][v]));
        tile.sums[r][v] = hn::MulAdd(hn::Mul(sum, splat(left[r][levels])), scale, offset);
      }
    }
  }

  template <int kVectors>
  static HWY_NOINLINE void multiply_strip(const Strip& strip) {
    constexpr int kWidth = kVectors * kLanes;
    static constexpr float kNoBias[kWidth] = {};
    const Product& product = strip.product;
    const float* const panel =
        product.panels + strip.column * product.depth + strip.first_level * kWidth;
    const float* const bias = product.bias == nullptr ? kNoBias : product.bias + strip.column;
    const int64_t levels = strip.levels;
    const Unary activation = strip.finishes ? product.activation : Unary::kIdentity;

    // Weights arrive from memory: the tiles of this strip share the fetching of the next one's.
    auto upcoming = reinterpret_cast<uintptr_t>(strip.upcoming);
    const int64_t fetch_step =
        std::min(kCacheLine, ceil_div(kPanelWidth * sizeof(float), ceil_div(product.rows, kRows)));

    for (int64_t row = 0; row < product.rows; row += kRows) {
      if (product.lookahead != nullptr) product.lookahead->fetch(strip.portion);
      const int64_t rows = std::min<int64_t>(kRows, product.rows - row);
      const bool whole = rows == kRows && strip.columns == kWidth;
      const Rows out = product.out.from(row, strip.column);
      HWY_ALIGN float spilled[kRows * kWidth];

      ConstRows start = out;
      if (strip.first_level == 0) {
        start = {kInt8 ? panel + (levels + 1) * kWidth : bias, 0};
      } else if (!whole) {
        gather_edge(out, rows, strip.columns, {spilled, kWidth});
        start = {spilled, kWidth};
      }
      Tile<kFormat, kRows, kVectors, Step> tile;
      tile.load_from(start.data, start.stride);

      const float* left[kRows];
      TAPETUM_UNROLL
      for (int r = 0; r < kRows; ++r) {
        left[r] = product.left.row(row + std::min<int64_t>(r, rows - 1)) + strip.first_level;
      }
      for (int64_t level = 0; level < levels; ++level) {
        tile.accumulate(left, level, panel + level * kWidth);
        // NOLINTNEXTLINE(performance-no-int-to-ptr): it may point past the panels.
        __builtin_prefetch(reinterpret_cast<const void*>(upcoming), 0, 2);
        upcoming += fetch_step;
      }
      if constexpr (kInt8) dequantise(tile, left, levels, panel + levels * kWidth, bias);

      const ConstRows residual =
          strip.finishes ? product.residual.from(row, strip.column) : ConstRows{};
      if (whole && activation == Unary::kIdentity) {
        if (residual.data != nullptr) tile.add_from(residual.data, residual.stride);
        tile.store_to(out.data, out.stride);
      } else {
        tile.store_to(spilled, kWidth);
        finish_tile(activation, {spilled, kWidth}, rows, strip.columns, residual, out);
      }
    }
  }

  static void multiply(const Product& product) {
    if (product.rows == 0 || product.columns == 0) return;
    // A slab this deep stays in the second-level cache beside two panels. Integer sums are never
    // put aside, and their rows are short.
    constexpr int64_t kSlabDepth = kInt8 ? kDeepestInt8 : 768;
    const int64_t depth = product.depth - (kInt8 ? kInt8Trailer : 0);
    const int64_t slabs = std::max<int64_t>(1, ceil_div(depth, kSlabDepth));
    const int64_t slab_depth = ceil_div(depth, slabs);
    const int64_t tiles =
        slabs * ceil_div(product.rows, kRows) * ceil_div(product.columns, kPanelWidth);
    const int64_t portion = product.lookahead == nullptr ? 0 : product.lookahead->portion(tiles);
    const int64_t padded = round_up(product.columns, kLanes);
    const auto start_of = [&](int64_t column, int64_t level) {
      return product.panels + column * product.depth +
             level * std::min<int64_t>(kPanelWidth, padded - column);
    };

    for (int64_t slab = 0; slab < slabs; ++slab) {
      const int64_t level = slab * slab_depth;
      const int64_t levels = std::min(slab_depth, depth - level);
      const bool finishes = slab + 1 == slabs;
      for (int64_t column = 0; column < product.columns; column += kPanelWidth) {
        const int64_t columns = std::min<int64_t>(kPanelWidth, product.columns - column);
        const int64_t next = std::min(column + kPanelWidth, padded);
        // After the last panel comes the next slab, and after that usually the next layer's
        // weights.
        const float* const upcoming =
            next < padded || finishes ? start_of(next, level) : start_of(0, level + levels);
        const Strip strip{product, column, columns, level, levels, finishes, upcoming, portion};
        if (next - column == kPanelWidth) {
          multiply_strip<kPanelVectors>(strip);
        } else if (next - column == kLanes) {
          multiply_strip<1>(strip);
        } else {
          multiply_strip<2>(strip);
        }
      }
    }
  }

  static double exercise(int64_t rounds) {
    volatile float opaque = 0.5F;
    float row_data[kRows];
    float panel[kPanelWidth];
    const float* rows[kRows];
    for (float& word : panel) word = opaque;
    for (int r = 0; r < kRows; ++r) rows[r] = &(row_data[r] = opaque);
    Tile<kFormat, kRows, kPanelVectors, Step> tile;
    tile.clear();
    for (int64_t round = 0; round < rounds; ++round) {
      // Hides that the operands never change, or the compiler would multiply them only once.
      asm volatile("" : : "r"(row_data), "r"(panel) : "memory");
      tile.accumulate(rows, 0, panel);
    }
    float sums[kRows * kPanelWidth];
    tile.store_to(sums, kPanelWidth);
    for (const float sum : sums) opaque = sum;
    constexpr int kPerWord = kInt8 ? 4 : kFormat == Format::kBf16 ? 2 : 1;
    return 2.0 * static_cast<double>(rounds) * kRows * kPanelWidth * kPerWord;
  }

  static constexpr ProductRoutines kRoutines = {kLanes, kRows, kPanelWidth, 64, multiply, exercise};
};

#if HWY_TARGET == HWY_AVX3
template <Format kFormat>
struct AmxMultiplier {
  static constexpr bool kInt8 = kFormat == Format::kInt8;

  static HWY_INLINE void dequantise(Rows sums, int64_t rows, int64_t width, ConstRows row_scales,
                                    const float* column_scales, const float* bias) {
    for (int64_t column = 0; column < width; column += kLanes) {
      const Vec scale = load(column_scales + column);
      const Vec offset = bias == nullptr ? zero() : load(bias + column);
      for (int64_t row = 0; row < rows; ++row) {
        float* const at = sums.row(row) + column;
        const Vec sum = hn::ConvertTo(kFloats, as_ints(load(at)));
        store(hn::MulAdd(hn::Mul(sum, splat(*row_scales.row(row))), scale, offset), at);
      }
    }
  }

  static HWY_INLINE void multiply_panel(AmxSums<kFormat>& sums, const Product& product,
                                        int64_t column, int64_t portion) {
    const int64_t depth = product.depth - (kInt8 ? kInt8Trailer : 0);
    const int64_t columns = std::min(kAmxSums, product.columns - column);
    const ConstRows panel{product.panels + column * product.depth, round_up(columns, kLanes)};
    const float* const bias = product.bias == nullptr ? nullptr : product.bias + column;
    const AmxRemainder remainder(panel, depth);
    // Weights arrive from memory: the steps of this panel share the fetching of the next one.
    auto upcoming = reinterpret_cast<uintptr_t>(panel.row(product.depth));
    const int64_t lines = ceil_div(kAmxSide * kAmxSums * sizeof(float) / kCacheLine,
                                   ceil_div(product.rows, kAmxSums));

    for (int64_t row = 0; row < product.rows; row += kAmxSums) {
      if (product.lookahead != nullptr) product.lookahead->fetch(portion);
      const int64_t rows = std::min(kAmxSums, product.rows - row);
      const ConstRows left = product.left.from(row, 0);
      HWY_ALIGN float words[kAmxSums * kAmxSums];
      const Rows spilled{words, kAmxSums};
      for (int64_t i = 0; remainder.levels > 0 && i < rows; ++i)
        store(load(left.row(i) + remainder.first, remainder.levels), spilled.row(i));

      sums.start(rows, panel.stride, {kInt8 ? panel.row(depth + 1) : bias, 0});
      for (int64_t level = 0; level < remainder.first; level += kAmxSide) {
        sums.add(left.from(0, level), panel.from(level, 0));
        for (int64_t line = 0; line < lines; ++line, upcoming += kCacheLine) {
          // NOLINTNEXTLINE(performance-no-int-to-ptr): it may point past the panels.
          __builtin_prefetch(reinterpret_cast<const void*>(upcoming), 0, 2);
        }
      }
      if (remainder.levels > 0) sums.add(spilled, remainder.right());
      sums.store_to(spilled);
      if constexpr (kInt8)
        dequantise(spilled, rows, panel.stride, left.from(0, depth), panel.row(depth), bias);
      finish_tile(product.activation, spilled, rows, columns, product.residual.from(row, column),
                  product.out.from(row, column));
    }
  }

  static void multiply(const Product& product) {
    if (product.rows == 0 || product.columns == 0) return;
    const int64_t tiles = ceil_div(product.rows, kAmxSums) * ceil_div(product.columns, kAmxSums);
    const int64_t portion = product.lookahead == nullptr ? 0 : product.lookahead->portion(tiles);
    AmxSums<kFormat> sums;
    for (int64_t column = 0; column < product.columns; column += kAmxSums)
      multiply_panel(sums, product, column, portion);
  }

  static double exercise(int64_t rounds) {
    float words[kAmxSums];
    std::fill_n(words, kAmxSums, 0.3F);
    AmxSums<kFormat> sums;
    sums.start(kAmxSums, kAmxSums);
    sums.add({words, 0}, {words, 0});
    for (int64_t round = 1; round < rounds; ++round) sums.repeat();
    return 2.0 * static_cast<double>(rounds) * kAmxSums * kAmxSums * kAmxSide * (kInt8 ? 4 : 2);
  }

  static constexpr ProductRoutines kRoutines = {kLanes, kAmxSums, kAmxSums,
                                                128,    multiply, exercise};
};
#endif

/// In the order of Format.
constexpr ProductRoutines kRoutines[] = {Multiplier<Format::kFp32>::kRoutines,
                                         Multiplier<kHalfFormat>::kRoutines,
                                         Multiplier<Format::kInt8>::kRoutines};

}  // namespace
}  // namespace tapetum::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapetum::cpu {

const ProductRoutines& product_routines(Isa isa, Format format) {
  isa = isa_for(isa, format);
#if defined(__x86_64__)
  if (isa == Isa::kAmx && format == Format::kBf16)
    return N_AVX3::AmxMultiplier<Format::kBf16>::kRoutines;
  if (isa == Isa::kAmx && format == Format::kInt8)
    return N_AVX3::AmxMultiplier<Format::kInt8>::kRoutines;
#elif defined(__aarch64__)
  if (format == Format::kInt8 && has_int8_dot(isa))
    return HWY_NAMESPACE::Multiplier<Format::kInt8, HWY_NAMESPACE::Sdot>::kRoutines;
#endif
  return TAPETUM_FOR_ISA(isa, kRoutines)[static_cast<int>(format)];
}

}  // namespace tapetum::cpu
#endif
