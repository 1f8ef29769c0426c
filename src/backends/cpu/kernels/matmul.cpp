#include <algorithm>
#include <numeric>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/odometer.h"
#include "backends/cpu/panels.h"
#include "base/arithmetic.h"
#include "compiler/patterns.h"

namespace tapetum::cpu {
namespace {

bool swaps_last_axes(const Value& value) {
  if (!value.is("Transpose")) return false;
  Ints swapped(value.rank());
  std::iota(swapped.begin(), swapped.end(), 0);
  std::swap(swapped[value.rank() - 1], swapped[value.rank() - 2]);
  return permutation_of(value) == swapped;
}

/// Each task packs some columns of the right matrix, and multiplies some rows of the left by them.
class MatMulKernel final : public Kernel {
 public:
  MatMulKernel(const Value& value, const Lowering& lowering)
      : isa_(lowering.isa),
        name_(node_name(value)),
        transposed_(swaps_last_axes(value.operand(1))),
        left_(read(lowering, value.operand(0))),
        right_(read(lowering, transposed_ ? value.operand(1).operand(0) : value.operand(1))),
        output_(write(lowering, value)) {}

  Launch plan(const Sizes& sizes) const override {
    const Shape shape = sizes[output_];
    const int64_t rows = shape[shape.size() - 2];
    const int64_t columns = shape.back();
    const int64_t depth = sizes[left_].back();
    const View left = View::broadcast(sizes[left_], shape).leading(2);
    const View right = View::broadcast(sizes[right_], shape).leading(2);
    const int64_t matrices = element_count(left.sizes);

    // Enough rows to repay the packing, and as many panels as stay in the second-level cache.
    constexpr int64_t kTaskRows = 240;
    constexpr int64_t kPackedFloats = 32 << 10;
    const int64_t panel_width = product_routines(isa_, Format::kFp32).panel_width;
    const int64_t task_columns =
        std::max<int64_t>(1, kPackedFloats / panel_width / std::max<int64_t>(depth, 32)) *
        panel_width;
    const int64_t row_tasks = ceil_div(rows, kTaskRows);
    const int64_t column_tasks = ceil_div(columns, task_columns);
    const int64_t seat_floats = round_up(task_columns * depth, Buffer::kAlignment);

    const auto run = [=, this](const Frame& frame) {
      frame.workers.for_each(matrices * row_tasks * column_tasks, [&](int64_t task, int seat) {
        const int64_t matrix = task / column_tasks / row_tasks;
        const int64_t row = task / column_tasks % row_tasks * kTaskRows;
        const int64_t column = task % column_tasks * task_columns;
        const int64_t width = std::min(task_columns, columns - column);
        const float* const stored = frame.at<float>(right_) + Odometer(right, matrix).offset();
        float* const packed = reinterpret_cast<float*>(frame.workspace) + seat * seat_floats;
        const PanelPacker packer(isa_, Format::kFp32, depth, width);
        for (int64_t panel = 0; panel < packer.panels(); ++panel) {
          if (transposed_) {
            packer.pack_transposed({stored + column * depth, depth}, panel, packed);
          } else {
            packer.pack({stored + column, columns}, panel, packed);
          }
        }
        product_routines(isa_, Format::kFp32)
            .multiply(
                {.rows = std::min(kTaskRows, rows - row),
                 .depth = depth,
                 .columns = width,
                 .left = {frame.at<float>(left_) + Odometer(left, matrix).offset() + row * depth,
                          depth},
                 .panels = packed,
                 .out = {frame.at<float>(output_) + (matrix * rows + row) * columns + column,
                         columns}});
      });
    };
    const double flops =
        2.0 * static_cast<double>(element_count(shape)) * static_cast<double>(depth);
    return {run,
            sizes.threads * seat_floats * sizeof(float),
            {{"MatMul", name_, size_label(Shape{matrices * rows, depth, columns}), 0, flops}}};
  }

 private:
  Isa isa_;
  std::string name_;
  bool transposed_;
  Slot left_;
  Slot right_;
  Slot output_;
};

}  // namespace

std::unique_ptr<Kernel> lower_matmul(const Value& value, const Lowering& lowering) {
  if (!value.is("MatMul") || value.dtype() != DType::kFloat32 || value.rank() > kMostAxes ||
      value.operand(0).rank() < 2 || value.operand(1).rank() < 2) {
    return nullptr;
  }
  return std::make_unique<MatMulKernel>(value, lowering);
}

}  // namespace tapetum::cpu
