#include <algorithm>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/odometer.h"
#include "backends/cpu/simd/vectors.h"
#include "base/arithmetic.h"
#include "compiler/patterns.h"

namespace tapetum::cpu {
namespace {

/// Swaps the input's last axis with the output's, a patch at a time; other axes are only counted.
class TransposeKernel final : public Kernel {
 public:
  TransposeKernel(const Value& value, const Lowering& lowering)
      : routines_(vector_routines(lowering.isa)),
        order_(permutation_of(value)),
        input_(read(lowering, value.operand(0))),
        output_(write(lowering, value)) {}

  Launch plan(const Sizes& sizes) const override {
    View source = View::contiguous(sizes[input_]).permuted(order_).simplified();
    // Sizes of one may leave nothing to swap; a single row or column does as well.
    if (source.sizes.empty() || source.strides.back() == 1) {
      source.sizes.push_back(1);
      source.strides.push_back(0);
    }
    if (source.sizes.size() == 1) source = {{1, 1}, {1, 0}};
    View target = View::contiguous(source.sizes);
    const size_t across =
        std::find(source.strides.begin(), source.strides.end(), 1) - source.strides.begin();
    const int64_t rows = source.sizes.back();
    const int64_t columns = source.sizes[across];
    const int64_t in_stride = source.strides.back();
    const int64_t out_stride = target.strides[across];

    // Square where both sides are long, and as large where one is short.
    constexpr int64_t kSide = 64;
    const int64_t patch_rows = kSide * kSide / std::min(columns, kSide);
    const int64_t patch_columns = kSide * kSide / std::min(rows, kSide);
    for (View* view : {&source, &target}) {
      view->sizes.back() = ceil_div(rows, patch_rows);
      view->strides.back() *= patch_rows;
      view->sizes[across] = ceil_div(columns, patch_columns);
      view->strides[across] *= patch_columns;
    }
    const int64_t patches_inside = View::contiguous(source.sizes).strides[across];

    const auto run = [=, this](const Frame& frame) {
      constexpr int64_t kPatchesPerTask = 8;
      frame.workers.for_ranges(
          element_count(source.sizes), kPatchesPerTask, [&](int64_t begin, int64_t end) {
            for (int64_t patch = begin; patch < end; ++patch) {
              const int64_t row = patch % source.sizes.back() * patch_rows;
              const int64_t column = patch / patches_inside % source.sizes[across] * patch_columns;
              routines_.transpose(
                  frame.at<float>(input_) + Odometer(source, patch).offset(), in_stride,
                  std::min(patch_rows, rows - row), std::min(patch_columns, columns - column),
                  frame.at<float>(output_) + Odometer(target, patch).offset(), out_stride);
            }
          });
    };
    return {run, 0, {{"Transpose", "", size_label(sizes[output_])}}};
  }

 private:
  const VectorRoutines& routines_;
  Ints order_;
  Slot input_;
  Slot output_;
};

}  // namespace

std::unique_ptr<Kernel> lower_transpose(const Value& value, const Lowering& lowering) {
  if (!value.is("Transpose") || value.dtype() != DType::kFloat32 || value.rank() >= kMostAxes)
    return nullptr;
  return std::make_unique<TransposeKernel>(value, lowering);
}

}  // namespace tapetum::cpu
