#include "graph/operators/sparse.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/convolutions/convolutions.h"
#include "backends/cpu/panels.h"
#include "backends/cpu/simd/narrow.h"
#include "backends/cpu/simd/scattered_product.h"
#include "compiler/patterns.h"

namespace tapetum::cpu {
namespace {

/// Few of a voxel's taps exist, so each block of rows lists the pairs that each tap has, and only
/// those are multiplied. A task owns some rows and columns, and adds their taps in order.
class SparseConvKernel final : public Kernel {
 public:
  SparseConvKernel(const Value& node, const Lowering& lowering)
      : isa_(lowering.isa),
        name_(node_name(node)),
        weight_(node.operand(1).tensor()),
        bias_(node.operand(2).tensor()),
        columns_(weight_.dim(0)),
        taps_(weight_.dim(1)),
        depth_(weight_.dim(2)),
        format_(std::min(depth_, columns_) < kFewestForBf16 ? Format::kFp32 : lowering.other),
        packer_(isa_, format_, depth_, columns_),
        panel_width_(product_routines(isa_, format_).panel_width),
        input_(read(lowering, node.operand(0))),
        table_(read(lowering, node.operand(3))),
        output_(write(lowering, node)) {}

  void pack(WeightStore& store, const Workers& workers) override {
    packed_bias_.resize(packer_.padded_columns());
    if (bias_) std::copy_n(bias_.data<float>(), columns_, packed_bias_.begin());
    panels_ = store.allocate<float>(taps_ * tap_floats());
    workers.for_each(taps_ * packer_.panels(), [&](int64_t task, int /*seat*/) {
      const int64_t tap = task % taps_;
      packer_.pack_transposed({weight_.data<float>() + tap * depth_, taps_ * depth_}, task / taps_,
                              panels_ + tap * tap_floats());
    });
    for (Tensor* original : {&weight_, &bias_}) std::exchange(*original, {}).release_pages();
  }

  Launch plan(const Sizes& sizes) const override {
    Layout at{.sources = sizes[input_][0], .rows = sizes[output_][0]};
    // Large blocks repay the weights, and fill their tiles. Their rows should still fit in cache.
    constexpr int64_t kBlockWords = 128 << 10;
    const int64_t most = std::clamp<int64_t>(kBlockWords / packer_.words(), 512, 1024);
    at.block = ceil_div(at.rows, round_up(ceil_div(at.rows, most), std::min(sizes.threads, 2)));
    const int64_t blocks = ceil_div(at.rows, at.block);
    at.ranges = std::min(packer_.panels(), ceil_div(8 * sizes.threads, blocks));
    constexpr int64_t kLine = kCacheLine / sizeof(float);
    at.seat_words = round_up(at.block * (panel_width_ + 2 * taps_), kLine);
    // Rows a multiple of 1 KiB apart would compete for the same few sets of the cache.
    at.stride = packer_.words() + (packer_.words() % 256 == 0 ? kLine : 0);
    const bool stages_rows = format_ != Format::kFp32 || at.stride != depth_;
    const int64_t seats = sizes.threads * at.seat_words;

    const auto run = [this, at, blocks, seats, stages_rows](const Frame& frame) {
      float* const workspace = reinterpret_cast<float*>(frame.workspace);
      ConstRows left{frame.at<float>(input_), depth_};
      if (stages_rows) left = stage_rows(left, at, workspace + seats, frame.workers);
      frame.workers.for_each(blocks * at.ranges, [&](int64_t task, int seat) {
        run_task(frame, at, left, task, workspace + seat * at.seat_words);
      });
    };
    const std::string label =
        format_ == Format::kFp32 ? "SparseConv" : fmt::format("SparseConv {}", name_of(format_));
    // Only a run knows how many pairs there are, so no operations are counted.
    return {run,
            (seats + (stages_rows ? at.sources * at.stride : 0)) * sizeof(float),
            {{label, name_, size_label(Shape{at.rows, depth_, columns_})}}};
  }

 private:
  static constexpr int64_t kFewestForBf16 = 32;

  struct Layout {
    int64_t sources;
    int64_t rows;
    int64_t block = 0;
    int64_t ranges = 0;
    int64_t seat_words = 0;
    int64_t stride = 0;
  };

  int64_t tap_floats() const { return packer_.padded_columns() * packer_.words(); }

  ConstRows stage_rows(ConstRows wide, const Layout& at, float* staged,
                       const Workers& workers) const {
    workers.for_ranges(at.sources, 512, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        if (format_ == Format::kFp32) {
          std::copy_n(wide.row(row), depth_, staged + row * at.stride);
        } else {
          narrow_routines(isa_, format_).left(wide.row(row), depth_, staged + row * at.stride);
        }
      }
    });
    return {staged, at.stride};
  }

  /// Returns how many of the `rows` entries name a row.
  int64_t list_pairs(const int32_t* entries, int64_t rows, const Layout& at, int32_t* sources,
                     int32_t* targets) const {
    int64_t count = 0;
    int32_t largest = -1;
    for (int32_t row = 0; row < rows; ++row) {
      const int32_t entry = entries[row];
      sources[count] = entry;
      targets[count] = row;
      count += entry >= 0 ? 1 : 0;
      largest = std::max(largest, entry);
    }
    if (largest >= at.sources) {
      fail<InferenceError>("SparseConv: the index {} is out of range for {} rows", largest,
                           at.sources);
    }
    return count;
  }

  void run_task(const Frame& frame, const Layout& at, ConstRows left, int64_t task,
                float* scratch) const {
    const int64_t first = task / at.ranges * at.block;
    const int64_t rows = std::min(at.block, at.rows - first);
    int32_t* const lists = reinterpret_cast<int32_t*>(scratch + at.block * panel_width_);
    const auto list_of = [&](int64_t tap, int side) { return lists + (2 * tap + side) * at.block; };
    std::vector<int64_t> counts(taps_);
    for (int64_t tap = 0; tap < taps_; ++tap) {
      counts[tap] = list_pairs(frame.at<int32_t>(table_) + tap * at.rows + first, rows, at,
                               list_of(tap, 0), list_of(tap, 1));
    }

    const ScatteredRoutine multiply = scattered_routine(isa_, format_);
    const int64_t range = task % at.ranges;
    for (int64_t panel = range * packer_.panels() / at.ranges;
         panel < (range + 1) * packer_.panels() / at.ranges; ++panel) {
      const int64_t column = panel * panel_width_;
      const int64_t width = std::min(panel_width_, packer_.padded_columns() - column);
      const Rows sums{scratch, width};
      for (int64_t row = 0; row < rows; ++row)
        std::copy_n(&packed_bias_[column], width, sums.row(row));
      const float* const weights = panels_ + column * packer_.words();
      for (int64_t tap = 0; tap < taps_; ++tap) {
        const int64_t next = tap + 1 < taps_ ? (tap + 1) * tap_floats() : width * packer_.words();
        multiply({counts[tap], list_of(tap, 0), list_of(tap, 1), packer_.words(), left,
                  weights + tap * tap_floats(), width, sums, weights + next});
      }
      const Rows out = Rows{frame.at<float>(output_), columns_}.from(first, column);
      for (int64_t row = 0; row < rows; ++row)
        std::copy_n(sums.row(row), std::min(width, columns_ - column), out.row(row));
    }
  }

  Isa isa_;
  std::string name_;
  Tensor weight_;
  Tensor bias_;
  int64_t columns_;
  int64_t taps_;
  int64_t depth_;
  Format format_;
  PanelPacker packer_;
  int64_t panel_width_;
  Slot input_;
  Slot table_;
  Slot output_;
  std::vector<float> packed_bias_;
  float* panels_ = nullptr;
};

}  // namespace

std::unique_ptr<Kernel> lower_sparse_conv(const Value& value, const Lowering& lowering) {
  if (!value.is(sparse::kConv)) return nullptr;
  const Tensor& weight = value.operand(1).tensor();
  if (!weight || weight.count() == 0 || (value.operand(2) && !value.operand(2).tensor()))
    return nullptr;
  return std::make_unique<SparseConvKernel>(value, lowering);
}

}  // namespace tapetum::cpu
