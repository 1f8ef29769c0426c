#include "backends/cpu/rows/pipeline_kernel.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "backends/cpu/rows/pipeline_plan.h"
#include "compiler/arena.h"

namespace tapetum::cpu {
namespace {

constexpr int64_t kLineFloats = Buffer::kAlignment / sizeof(float);

/// Rows a multiple of 1 KiB apart would compete for the same few sets of the first-level cache.
int64_t scratch_stride(int64_t width) { return width % 256 == 0 ? width + kLineFloats : width; }

class PipelineKernel final : public Kernel {
 public:
  PipelineKernel(std::vector<std::unique_ptr<Stage>> stages, const std::vector<Slot>& results,
                 const Lowering& lowering)
      : stages_(std::move(stages)) {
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
    const auto writer = std::find_if(stages_.begin(), stages_.end(),
                                     [&](const auto& stage) { return stage->output == writes[0]; });
    PipelineShape pipeline{.rows = element_count(std::span(shape).first(shape.size() - 1)) *
                                   (*writer)->rows_per_result};
    const std::vector<Register> outputs = place_outputs(sizes, pipeline.scratch_width);
    const auto note = [&](const Register& place) {
      pipeline.widest = std::max(pipeline.widest, place.width);
      const auto same = [&](const Register& other) { return other.slot == place.slot; };
      if (place.slot != kNoSlot && place.scratch_offset < 0 &&
          std::none_of(pipeline.in_memory.begin(), pipeline.in_memory.end(), same)) {
        pipeline.in_memory.push_back(place);
      }
    };

    std::vector<StageLaunch> launches;
    for (size_t i = 0; i < stages_.size(); ++i) {
      const Stage& stage = *stages_[i];
      StageSizes at{sizes, pipeline.rows, {}, outputs[i]};
      for (size_t input = 0; input < makers_[i].size(); ++input) {
        const int64_t maker = makers_[i][input];
        note(at.inputs.emplace_back(maker >= 0 ? outputs[maker]
                                               : in_tensor(stage.row_inputs[input], sizes)));
      }
      if (stage.rows_per_result == 1) note(outputs[i]);
      pipeline.row_multiple =
          std::lcm(pipeline.row_multiple, std::lcm(stage.tile_rows, stage.rows_per_result));
      pipeline.wanted_rows = std::max(pipeline.wanted_rows, stage.block_rows);
      launches.push_back(stage.plan(at));
      for (const Slot slot : launches.back().streamed)
        note({slot, outputs[i].width, outputs[i].width});
    }
    const PipelinePlan plan(std::move(launches), std::move(pipeline), sizes.threads);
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
