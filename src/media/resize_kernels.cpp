#include "media/resize_kernels.h"

#include <algorithm>
#include <cstring>
#include <vector>

// Every 64-bit ARM core has NEON, but Highway's run-time check also asks for AES, which a
// Raspberry Pi 4 lacks.
#if defined(__aarch64__)
#define HWY_COMPILE_ONLY_STATIC
#endif

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "media/resize_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tapetum::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Weighs a vector of neighbouring samples, each with those that lie multiples of `step` after it.
template <class Sums>
HWY_INLINE void weigh(Sums sums, const uint8_t* samples, size_t step,
                      const ResizeFilter::Window& window, uint8_t* out) {
  const hn::Rebind<uint8_t, Sums> bytes;
  auto sum = hn::Set(sums, 1 << (ResizeFilter::kFractionBits - 1));
  for (int tap = 0; tap < window.count; ++tap) {
    const auto wide = hn::PromoteTo(sums, hn::LoadU(bytes, samples + tap * step));
    sum = hn::Add(sum, hn::Mul(wide, hn::Set(sums, window.weights[tap])));
  }
  hn::StoreU(hn::DemoteTo(bytes, hn::ShiftRight<ResizeFilter::kFractionBits>(sum)), bytes, out);
}

// Rows are taken in bands and stored pixel column by pixel column, which makes the samples that
// share a weight neighbours, as they are in the downward pass.
constexpr int kBandRows = 4;
constexpr int kPixelBytes = 4;
constexpr int kColumnBytes = kBandRows * kPixelBytes;

void gather_row(const uint8_t* row, int width, int channels, uint8_t* columns) {
  int x = 0;
  // A fixed-size copy is one instruction, but the last pixels have nothing after them to spare.
  for (; x + kPixelBytes <= width; ++x) {
    std::memcpy(columns + x * kColumnBytes, row + x * channels, kPixelBytes);
  }
  for (; x < width; ++x) std::copy_n(row + x * channels, channels, columns + x * kColumnBytes);
}

void scatter_row(const uint8_t* columns, int width, int channels, uint8_t* row) {
  int x = 0;
  for (; x + kPixelBytes <= width; ++x) {
    std::memcpy(row + x * channels, columns + x * kColumnBytes, kPixelBytes);
  }
  for (; x < width; ++x) std::copy_n(columns + x * kColumnBytes, channels, row + x * channels);
}

void across(const Image& image, const ResizeFilter& filter, int64_t begin, int64_t end,
            Image& result) {
  const hn::CappedTag<int32_t, kColumnBytes> sums;
  std::vector<uint8_t> input(image.width * kColumnBytes);
  std::vector<uint8_t> output(result.width * kColumnBytes);
  for (int64_t top = begin; top < end; top += kBandRows) {
    const int64_t rows = std::min<int64_t>(kBandRows, end - top);
    for (int row = 0; row < rows; ++row) {
      gather_row(image.row(top + row), image.width, image.channels, &input[row * kPixelBytes]);
    }
    for (int x = 0; x < result.width; ++x) {
      const ResizeFilter::Window window = filter.window(x);
      for (size_t i = 0; i < kColumnBytes; i += hn::Lanes(sums)) {
        weigh(sums, &input[window.first * kColumnBytes + i], kColumnBytes, window,
              &output[x * kColumnBytes + i]);
      }
    }
    for (int row = 0; row < rows; ++row) {
      scatter_row(&output[row * kPixelBytes], result.width, result.channels, result.row(top + row));
    }
  }
}

void down(const Image& image, const ResizeFilter& filter, int64_t begin, int64_t end,
          Image& result) {
  const hn::ScalableTag<int32_t> sums;
  const hn::CappedTag<int32_t, 1> one_sum;
  const size_t length = image.row_bytes();
  for (int64_t y = begin; y < end; ++y) {
    const ResizeFilter::Window window = filter.window(y);
    const uint8_t* samples = image.row(window.first);
    uint8_t* out = result.row(y);
    size_t i = 0;
    for (; i + hn::Lanes(sums) <= length; i += hn::Lanes(sums)) {
      weigh(sums, samples + i, length, window, out + i);
    }
    for (; i < length; ++i) weigh(one_sum, samples + i, length, window, out + i);
  }
}

}  // namespace tapetum::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapetum {

HWY_EXPORT(across);
HWY_EXPORT(down);

void filter_across(const Image& image, const ResizeFilter& filter, int64_t begin, int64_t end,
                   Image& result) {
  HWY_DYNAMIC_DISPATCH(across)(image, filter, begin, end, result);
}

void filter_down(const Image& image, const ResizeFilter& filter, int64_t begin, int64_t end,
                 Image& result) {
  HWY_DYNAMIC_DISPATCH(down)(image, filter, begin, end, result);
}

}  // namespace tapetum
#endif
