#include "backends/cpu/simd/scattered_product.h"

#include "backends/cpu/simd/lookahead.h"
#include "backends/cpu/simd/targets.h"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/scattered_product.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/amx-inl.h"
#include "backends/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapetum::cpu::HWY_NAMESPACE {
namespace {

/// Multiplies `kRows` pairs from `first`. Past the last pair, rows repeat it, and so store what it
/// stores.
template <Format kFormat, int kRows, int kVectors>
HWY_INLINE void multiply_pairs(const ScatteredProduct& product, int64_t first, uintptr_t& upcoming,
                               int64_t fetch_step) {
  const auto pair = [&](int r) { return std::min(first + r, product.count - 1); };
  Tile<kFormat, kRows, kVectors> tile;
  const float* left[kRows];
  TAPETUM_UNROLL
  for (int r = 0; r < kRows; ++r) {
    left[r] = product.left.row(product.sources[pair(r)]);
    const float* const sums = product.sums.row(product.targets[pair(r)]);
    TAPETUM_UNROLL
    for (int v = 0; v < kVectors; ++v) tile.sums[r][v] = load(sums + v * kLanes);
  }
  const float* const panel = product.panel;
  const int64_t depth = product.depth;
  for (int64_t level = 0; level < depth; ++level) {
    tile.accumulate(left, level, panel + level * kVectors * kLanes);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may point past the panels.
    __builtin_prefetch(reinterpret_cast<const void*>(upcoming), 0, 2);
    upcoming += fetch_step;
  }
  TAPETUM_UNROLL
  for (int r = 0; r < kRows; ++r) {
    float* const sums = product.sums.row(product.targets[pair(r)]);
    TAPETUM_UNROLL
    for (int v = 0; v < kVectors; ++v) store(tile.sums[r][v], sums + v * kLanes);
  }
}

template <Format kFormat, int kVectors>
HWY_NOINLINE void multiply_panel(const ScatteredProduct& given) {
  constexpr int kRows = kHas32Registers ? 8 : 6;
  // A copy, which no store of a vector can be taken to change.
  const ScatteredProduct product = given;
  auto upcoming = reinterpret_cast<uintptr_t>(product.upcoming);
  const int64_t fetch_step = std::min(
      kCacheLine, ceil_div(kVectors * kLanes * sizeof(float), ceil_div(product.count, kRows)));
  int64_t first = 0;
  for (; product.count - first > kRows / 2; first += kRows)
    multiply_pairs<kFormat, kRows, kVectors>(product, first, upcoming, fetch_step);
  if (first < product.count)
    multiply_pairs<kFormat, kRows / 2, kVectors>(product, first, upcoming, fetch_step);
}

template <Format kFormat>
void multiply_scattered(const ScatteredProduct& product) {
  if (product.count == 0) return;
  if (product.width == kLanes) return multiply_panel<kFormat, 1>(product);
  if constexpr (kHas32Registers) {
    if (product.width == 3 * kLanes) return multiply_panel<kFormat, 3>(product);
  }
  multiply_panel<kFormat, 2>(product);
}

#if HWY_TARGET == HWY_AVX3
/// The matrix unit reads only rows that are evenly spaced, so they are gathered for it.
void multiply_scattered_on_amx(const ScatteredProduct& given) {
  constexpr int64_t kGatheredLevels = 8 * kAmxSide;
  const ScatteredProduct product = given;
  if (product.count == 0) return;
  const ConstRows panel{product.panel, product.width};
  const AmxRemainder remainder(panel, product.depth);
  Lookahead next_panel;
  next_panel.add(product.upcoming, product.depth * product.width);
  next_panel.allow(1);
  const int64_t portion =
      next_panel.portion(product.count * ceil_div(product.depth, kGatheredLevels));
  HWY_ALIGN float words[kAmxSums * kGatheredLevels];
  const Rows gathered{words, std::min(kGatheredLevels, round_up(product.depth, kAmxSide))};
  AmxSums<Format::kBf16> sums;
  for (int64_t first = 0; first < product.count; first += kAmxSums) {
    const int64_t rows = std::min(kAmxSums, product.count - first);
    // Multiplying spare rows, whatever they hold, is quicker than changing the registers' shape.
    sums.start(round_up(rows, kAmxSide), product.width);
    for (int64_t level = 0; level < product.depth; level += kGatheredLevels) {
      const int64_t levels = std::min(kGatheredLevels, product.depth - level);
      for (int64_t row = 0; row < rows; ++row) {
        const float* const from = product.left.row(product.sources[first + row]) + level;
        for (int64_t i = 0; i < levels; i += kLanes)
          store(load(from + i, levels - i), gathered.row(row) + i);
        next_panel.fetch(portion);
      }
      const int64_t stepped = levels - levels % kAmxSide;
      sums.add(gathered, panel.from(level, 0), stepped);
      if (stepped < levels) sums.add(gathered.from(0, stepped), remainder.right());
    }
    const Rows results{words, product.width};
    sums.store_to(results);
    for (int64_t row = 0; row < rows; ++row) {
      float* const to = product.sums.row(product.targets[first + row]);
      for (int64_t i = 0; i < product.width; i += kLanes)
        store(hn::Add(load(to + i), load(results.row(row) + i)), to + i);
    }
  }
}
#endif

/// In the order of Format.
constexpr ScatteredRoutine kScatteredRoutines[] = {multiply_scattered<Format::kFp32>,
                                                   multiply_scattered<kHalfFormat>};

}  // namespace
}  // namespace tapetum::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapetum::cpu {

ScatteredRoutine scattered_routine(Isa isa, Format format) {
#if defined(__x86_64__)
  if (isa == Isa::kAmx && format == Format::kBf16) return N_AVX3::multiply_scattered_on_amx;
#endif
  return TAPETUM_FOR_ISA(isa, kScatteredRoutines)[static_cast<int>(format)];
}

}  // namespace tapetum::cpu
#endif
