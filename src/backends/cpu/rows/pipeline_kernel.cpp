#include "backends/cpu/rows/pipeline_kernel.h"

#include <algorithm>
#include <map>

#include "base/arithmetic.h"
#include "base/stopwatch.h"
#include "compiler/arena.h"

namespace tapetum::cpu {
namespace {

constexpr int64_t kLineFloats = Buffer::kAlignment / sizeof(float);

/// Rows a multiple of 1 KiB apart would compete for the same few sets of the first-level cache.
int64_t scratch_stride(int64_t width) { return width % 256 == 0 ? width + kLineFloats : width; }

/// A pipeline at certain sizes.
class PipelinePlan {
 public:
  PipelinePlan(std::vector<StageLaunch> stages, int64_t rows, int64_t widest, int64_t scratch_width,
               int threads, int tile_rows)
      : stages_(std::move(stages)), rows_(rows), scratch_width_(scratch_width), threads_(threads) {
    // 64 rows repay the fetching of each weight. Narrow rows come in more, to repay each call.
    constexpr int64_t kProductRows = 64;
    constexpr int64_t kFewestProductRows = 32;
    constexpr int64_t kBlockFloats = 16 << 10;
    const bool has_products =
        std::any_of(stages_.begin(), stages_.end(),
                    [](const StageLaunch& stage) { return stage.entry.flops > 0; });
    const int64_t multiple = has_products ? tile_rows : 1;
    const int64_t wanted =
        std::max(has_products ? kProductRows : 1, kBlockFloats / std::max<int64_t>(widest, 1));
    stage_by_stage_ = has_products && threads > 1 && rows < 2 * threads * kFewestProductRows;
    const int64_t blocks = has_products && !stage_by_stage_
                               ? round_up(ceil_div(rows, wanted), threads)
                               : ceil_div(rows, wanted);
    block_rows_ = round_up(ceil_div(rows, blocks), multiple);
  }

  size_t workspace_bytes() const {
    return (stage_by_stage_ ? rows_ : threads_ * block_rows_) * scratch_width_ * sizeof(float);
  }

  Trace entries() const {
    Trace entries;
    for (const StageLaunch& stage : stages_) entries.push_back(stage.entry);
    return entries;
  }

  void operator()(const Frame& frame) const {
    if (stage_by_stage_) {
      run_stage_by_stage(frame);
    } else {
      run_block_by_block(frame);
    }
  }

 private:
  int64_t blocks() const { return ceil_div(rows_, block_rows_); }
  int64_t rows_from(int64_t first) const { return std::min(block_rows_, rows_ - first); }

  void run_block_by_block(const Frame& frame) const {
    const bool tracing = !frame.shares.empty();
    std::vector<std::vector<double>> times(tracing ? threads_ : 0,
                                           std::vector<double>(frame.shares.size()));
    frame.workers.for_each(blocks(), [&](int64_t index, int seat) {
      const int64_t first = index * block_rows_;
      float* const scratch =
          reinterpret_cast<float*>(frame.workspace) + seat * block_rows_ * scratch_width_;
      Stopwatch stopwatch;
      for (size_t i = 0; i < stages_.size(); ++i) {
        stages_[i].run(
            {frame, first, rows_from(first), scratch, block_rows_, 0, 0, stages_[i].parts});
        if (tracing) times[seat][i] += stopwatch.lap_ms();
      }
    });
    for (size_t i = 0; i < frame.shares.size(); ++i) {
      frame.shares[i] = 0;
      for (const std::vector<double>& seat : times) frame.shares[i] += seat[i];
    }
  }

  /// With too few rows to go round, the threads share each stage's columns instead.
  void run_stage_by_stage(const Frame& frame) const {
    Stopwatch stopwatch;
    for (size_t i = 0; i < stages_.size(); ++i) {
      const StageLaunch& stage = stages_[i];
      const int64_t ranges = std::min(stage.parts, ceil_div(2 * threads_, blocks()));
      frame.workers.for_each(blocks() * ranges, [&](int64_t task, int /*seat*/) {
        const int64_t first = task / ranges * block_rows_;
        const int64_t range = task % ranges;
        stage.run({frame, first, rows_from(first), reinterpret_cast<float*>(frame.workspace), rows_,
                   first, range * stage.parts / ranges, (range + 1) * stage.parts / ranges});
      });
      if (!frame.shares.empty()) frame.shares[i] = stopwatch.lap_ms();
    }
  }

  std::vector<StageLaunch> stages_;
  int64_t rows_;
  int64_t scratch_width_;
  int64_t threads_;
  int64_t block_rows_;
  bool stage_by_stage_;
};

class PipelineKernel final : public Kernel {
 public:
  PipelineKernel(std::vector<std::unique_ptr<Stage>> stages, const std::vector<Slot>& results,
                 const Lowering& lowering)
      : stages_(std::move(stages)), tile_rows_(product_routines(lowering.isa).tile_rows) {
    writes = results;
    std::map<Slot, int64_t> maker_of;
    for (const auto& stage : stages_) {
      const auto index = static_cast<int64_t>(makers_.size());
      std::vector<int64_t>& makers = makers_.emplace_back();
      for (const Slot slot : stage->row_inputs) {
        const auto found = maker_of.find(slot >= 0 ? lowering.slots.owner(slot) : slot);
        makers.push_back(found == maker_of.end() ? -1 : found->second);
        if (found == maker_of.end()) {
          reads.push_back(slot);
        } else {
          last_readers_[found->second] = index;
        }
      }
      reads.insert(reads.end(), stage->whole_inputs.begin(), stage->whole_inputs.end());
      maker_of[stage->output] = index;
      last_readers_.push_back(index);
    }
  }

  void pack(WeightStore& store, const Workers& workers) override {
    for (const auto& stage : stages_) stage->pack(store, workers);
  }

  Launch plan(const Sizes& sizes) const override {
    const Shape shape = sizes[writes[0]];
    const int64_t rows = element_count(std::span(shape).first(shape.size() - 1));
    int64_t scratch_width = 0;
    const std::vector<Register> outputs = place_outputs(sizes, scratch_width);

    std::vector<StageLaunch> launches;
    int64_t widest = 0;
    for (size_t i = 0; i < stages_.size(); ++i) {
      StageSizes at{sizes, rows, {}, outputs[i]};
      for (size_t input = 0; input < makers_[i].size(); ++input) {
        const int64_t maker = makers_[i][input];
        at.inputs.push_back(maker >= 0 ? outputs[maker]
                                       : in_tensor(stages_[i]->row_inputs[input], sizes));
        widest = std::max(widest, at.inputs.back().width);
      }
      widest = std::max(widest, outputs[i].width);
      launches.push_back(stages_[i]->plan(at));
    }
    const PipelinePlan plan(std::move(launches), rows, widest, scratch_width, sizes.threads,
                            tile_rows_);
    return {plan, plan.workspace_bytes(), plan.entries()};
  }

 private:
  static Register in_tensor(Slot slot, const Sizes& sizes) {
    if (slot == kNoSlot) return {};
    const int64_t width = sizes[slot].back();
    return {slot, width, width};
  }

  /// Scratch registers take turns with the same memory, which keeps a block in cache.
  std::vector<Register> place_outputs(const Sizes& sizes, int64_t& scratch_width) const {
    std::vector<Register> outputs;
    std::vector<Lifetime> lifetimes;
    for (const auto& stage : stages_) {
      const auto index = static_cast<int64_t>(outputs.size());
      Register place = stage->own_width > 0 ? Register{stage->output, stage->own_width}
                                            : in_tensor(stage->output, sizes);
      if (std::count(writes.begin(), writes.end(), stage->output) == 0) {
        place.stride = scratch_stride(place.width);
        place.scratch_offset = static_cast<int64_t>(lifetimes.size());
        lifetimes.push_back({place.stride, index, last_readers_[index]});
      }
      outputs.push_back(place);
    }
    const ArenaLayout layout = plan_arena(lifetimes, kLineFloats);
    for (Register& place : outputs) {
      if (place.scratch_offset >= 0) place.scratch_offset = layout.offsets[place.scratch_offset];
    }
    scratch_width = layout.size;
    return outputs;
  }

  std::vector<std::unique_ptr<Stage>> stages_;
  int tile_rows_;
  /// For each stage's row inputs, the stage that makes it, or -1.
  std::vector<std::vector<int64_t>> makers_;
  /// For each stage, the last that reads its output.
  std::vector<int64_t> last_readers_;
};

}  // namespace

std::unique_ptr<Kernel> make_pipeline_kernel(std::vector<std::unique_ptr<Stage>> stages,
                                             const std::vector<Slot>& results,
                                             const Lowering& lowering) {
  return std::make_unique<PipelineKernel>(std::move(stages), results, lowering);
}

}  // namespace tapetum::cpu
