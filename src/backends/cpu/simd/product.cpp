#include "backends/cpu/simd/product.h"

#include "backends/cpu/simd/targets.h"
#include "base/arithmetic.h"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/product.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/tile-inl.h"
#include "backends/cpu/simd/unary-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapetum::cpu::HWY_NAMESPACE {
namespace {

// 24 of 32 registers, or 12 of 16, hold sums.
constexpr int kTileRows = kHas32Registers ? 8 : 6;
constexpr int kPanelVectors = kHas32Registers ? 3 : 2;
constexpr int kPanelWidth = kPanelVectors * kLanes;
// A slab of the left matrix this deep stays in the second-level cache beside two panels.
constexpr int64_t kSlabDepth = 768;

/// One panel times one slab.
struct Strip {
  const Product& product;
  int64_t column;
  int64_t columns;
  int64_t first_level;
  int64_t levels;
  /// The part of the panels that the next strip reads.
  const float* upcoming;

  bool starts() const { return first_level == 0; }
  bool finishes() const { return first_level + levels == product.depth; }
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

/// The sums so far of a tile at the matrix's edge, copied to where a whole tile can be read.
HWY_NOINLINE void gather_edge(ConstRows partial, int64_t rows, int64_t columns, Rows whole) {
  std::fill_n(whole.data, kTileRows * whole.stride, 0.0F);
  for (int64_t row = 0; row < rows; ++row) std::copy_n(partial.row(row), columns, whole.row(row));
}

template <int kVectors>
HWY_NOINLINE void multiply_strip(const Strip& strip) {
  constexpr int kWidth = kVectors * kLanes;
  static constexpr float kNoBias[kWidth] = {};
  const Product& product = strip.product;
  const float* const panel =
      product.panels + strip.column * product.depth + strip.first_level * kWidth;
  const int64_t levels = strip.levels;
  const Unary activation = strip.finishes() ? product.activation : Unary::kIdentity;

  // Weights arrive from memory: the tiles of this strip share the fetching of the next one's.
  auto upcoming = reinterpret_cast<uintptr_t>(strip.upcoming);
  const int64_t fetch_step = std::min<int64_t>(
      64, ceil_div(kPanelWidth * sizeof(float), ceil_div(product.rows, kTileRows)));

  for (int64_t row = 0; row < product.rows; row += kTileRows) {
    const int64_t rows = std::min<int64_t>(kTileRows, product.rows - row);
    const bool whole = rows == kTileRows && strip.columns == kWidth;
    const Rows out = product.out.from(row, strip.column);
    HWY_ALIGN float spilled[kTileRows * kWidth];

    ConstRows start = out;
    if (strip.starts()) {
      start = {product.bias == nullptr ? kNoBias : product.bias + strip.column, 0};
    } else if (!whole) {
      gather_edge(out, rows, strip.columns, {spilled, kWidth});
      start = {spilled, kWidth};
    }
    Tile<kTileRows, kVectors> tile;
    tile.load_from(start.data, start.stride);

    const float* left[kTileRows];
    TAPETUM_UNROLL
    for (int r = 0; r < kTileRows; ++r) {
      left[r] = product.left.row(row + std::min<int64_t>(r, rows - 1)) + strip.first_level;
    }
    for (int64_t level = 0; level < levels; ++level) {
      tile.accumulate(left, level, panel + level * kWidth);
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it may point past the panels.
      __builtin_prefetch(reinterpret_cast<const void*>(upcoming), 0, 2);
      upcoming += fetch_step;
    }

    const ConstRows residual =
        strip.finishes() ? product.residual.from(row, strip.column) : ConstRows{};
    if (whole && activation == Unary::kIdentity && residual.data == nullptr) {
      tile.store_to(out.data, out.stride);
    } else {
      tile.store_to(spilled, kWidth);
      finish_tile(activation, {spilled, kWidth}, rows, strip.columns, residual, out);
    }
  }
}

void multiply(const Product& product) {
  if (product.rows == 0) return;
  const int64_t slabs = std::max<int64_t>(1, ceil_div(product.depth, kSlabDepth));
  const int64_t slab_depth = ceil_div(product.depth, slabs);
  for (int64_t slab = 0; slab < slabs; ++slab) {
    const int64_t level = slab * slab_depth;
    const int64_t levels = std::min(slab_depth, product.depth - level);
    for (int64_t column = 0; column < product.columns; column += kPanelWidth) {
      const int64_t columns = std::min<int64_t>(kPanelWidth, product.columns - column);
      const int64_t next = column + columns;
      const int64_t next_width =
          std::min<int64_t>(kPanelWidth, round_up(product.columns - next, kLanes));
      // After the last panel comes the next slab, and after that usually the next layer's weights.
      const int64_t upcoming = next < product.columns ? next * product.depth + level * next_width
                               : slab + 1 < slabs
                                   ? (level + levels) * std::min<int64_t>(kPanelWidth, next)
                                   : round_up(next, kLanes) * product.depth;
      const Strip strip{product, column, columns, level, levels, product.panels + upcoming};
      const int64_t vectors = ceil_div(columns, kLanes);
      if (vectors == kPanelVectors) {
        multiply_strip<kPanelVectors>(strip);
      } else if (vectors == 1) {
        multiply_strip<1>(strip);
      } else {
        multiply_strip<2>(strip);
      }
    }
  }
}

double exercise(int64_t rounds) {
  volatile float opaque = 0.5F;
  const Vec factor = splat(opaque);
  Vec sums[kTileRows * kPanelVectors];
  for (Vec& sum : sums) sum = splat(opaque);
  for (int64_t round = 0; round < rounds; ++round) {
    _Pragma("GCC unroll 32") for (Vec& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  for (const Vec& sum : sums) opaque = hn::GetLane(sum);
  return 2.0 * static_cast<double>(rounds) * kTileRows * kPanelWidth;
}

constexpr ProductRoutines kRoutines = {kLanes, kTileRows, kPanelWidth, multiply, exercise};

}  // namespace
}  // namespace tapetum::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapetum::cpu {

const ProductRoutines& product_routines(Isa isa) { return TAPETUM_FOR_ISA(isa, kRoutines); }

}  // namespace tapetum::cpu
#endif
