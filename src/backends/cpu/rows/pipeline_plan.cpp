#include "backends/cpu/rows/pipeline_plan.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/stopwatch.h"

namespace tapetum::cpu {
namespace {

/// Narrow rows come in larger blocks, to repay each call.
constexpr int64_t kBlockFloats = 16 << 10;
/// Enough tasks for a large machine, and for threads to finish together.
constexpr int64_t kTasks = 64;
constexpr int64_t kTasksPerThread = 4;

}  // namespace

PipelinePlan::PipelinePlan(std::vector<StageLaunch> stages, PipelineShape shape, int threads)
    : stages_(std::move(stages)), shape_(std::move(shape)), threads_(threads) {
  for (const StageLaunch& stage : stages_) flops_ += stage.entry.flops;
  const bool has_products = flops_ > 0;

  int64_t count = ceil_div(shape_.rows, std::max(shape_.wanted_rows, kBlockFloats / shape_.widest));
  stage_by_stage_ = has_products && threads > 1 &&
                    count < std::max(threads_, std::min(kTasks, kTasksPerThread * threads_));
  if (has_products && !stage_by_stage_) count = round_up(count, threads);
  block_rows_ = round_up(ceil_div(shape_.rows, count), shape_.row_multiple);

  // A task takes consecutive blocks, so that each can fetch the next one's rows. Tasks shrink
  // towards the end, so that the threads finish together.
  constexpr int64_t kLongestRun = 16;
  for (int64_t left = blocks(); left > 0;) {
    task_starts_.push_back(blocks() - left);
    left -= std::clamp<int64_t>(left / (kTasksPerThread * threads_), 1, kLongestRun);
  }
  task_starts_.push_back(blocks());
}

size_t PipelinePlan::workspace_bytes() const {
  return (stage_by_stage_ ? shape_.rows : threads_ * block_rows_) * shape_.scratch_width *
         sizeof(float);
}

Trace PipelinePlan::entries() const {
  Trace entries;
  for (const StageLaunch& stage : stages_) entries.push_back(stage.entry);
  return entries;
}

void PipelinePlan::operator()(const Frame& frame) const {
  if (stage_by_stage_) {
    run_stage_by_stage(frame);
  } else {
    run_block_by_block(frame);
  }
}

int64_t PipelinePlan::blocks() const { return ceil_div(shape_.rows, block_rows_); }

int64_t PipelinePlan::rows_from(int64_t first) const {
  return std::min(block_rows_, shape_.rows - first);
}

void PipelinePlan::run_block(const Frame& frame, int64_t index, int seat, bool look_ahead,
                             std::span<double> times) const {
  const int64_t first = index * block_rows_;
  float* const scratch =
      reinterpret_cast<float*>(frame.workspace) + seat * block_rows_ * shape_.scratch_width;
  Lookahead lookahead;
  look_ahead &= flops_ > 0;
  for (size_t i = 0; look_ahead && i < shape_.in_memory.size(); ++i) {
    const Register& place = shape_.in_memory[i];
    const int64_t next = first + block_rows_;
    lookahead.add(frame.at<float>(place.slot) + next * place.stride,
                  rows_from(next) * place.stride);
  }
  Stopwatch stopwatch;
  for (size_t i = 0; i < stages_.size(); ++i) {
    const StageLaunch& stage = stages_[i];
    if (look_ahead) lookahead.allow(stage.entry.flops / flops_);
    stage.run({frame, first, rows_from(first), scratch, block_rows_, 0, 0, stage.parts,
               look_ahead ? &lookahead : nullptr});
    if (!times.empty()) times[i] += stopwatch.lap_ms();
  }
}

void PipelinePlan::run_block_by_block(const Frame& frame) const {
  std::vector<std::vector<double>> times(threads_, std::vector<double>(frame.shares.size()));
  frame.workers.for_each(std::ssize(task_starts_) - 1, [&](int64_t task, int seat) {
    const int64_t end = task_starts_[task + 1];
    for (int64_t index = task_starts_[task]; index < end; ++index)
      run_block(frame, index, seat, index + 1 < end, times[seat]);
  });
  for (size_t i = 0; i < frame.shares.size(); ++i) {
    frame.shares[i] = 0;
    for (const std::vector<double>& seat : times) frame.shares[i] += seat[i];
  }
}

/// With too few rows to go round, the threads share each stage's columns instead.
void PipelinePlan::run_stage_by_stage(const Frame& frame) const {
  Stopwatch stopwatch;
  for (size_t i = 0; i < stages_.size(); ++i) {
    const StageLaunch& stage = stages_[i];
    const int64_t ranges = std::min(stage.parts, ceil_div(kTasksPerThread * threads_, blocks()));
    frame.workers.for_each(blocks() * ranges, [&](int64_t task, int /*seat*/) {
      const int64_t first = task / ranges * block_rows_;
      const int64_t range = task % ranges;
      stage.run({frame, first, rows_from(first), reinterpret_cast<float*>(frame.workspace),
                 shape_.rows, first, range * stage.parts / ranges,
                 (range + 1) * stage.parts / ranges});
    });
    if (!frame.shares.empty()) frame.shares[i] = stopwatch.lap_ms();
  }
}

}  // namespace tapetum::cpu
