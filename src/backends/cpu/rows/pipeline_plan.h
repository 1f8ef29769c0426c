#pragma once

#include <vector>

#include "backends/cpu/rows/stage.h"

namespace tapetum::cpu {

struct PipelineShape {
  int64_t rows;
  /// Blocks have a multiple of this many rows.
  int64_t row_multiple = 1;
  /// The most rows that a stage wants in a block.
  int64_t wanted_rows = 1;
  /// The floats in the longest row, and in a row of all the scratch registers together.
  int64_t widest = 1;
  int64_t scratch_width = 0;
  /// The registers that are tensors, whose rows come from memory or go there.
  std::vector<Register> in_memory;
};

/// A pipeline at certain sizes: cuts the rows into blocks and shares them among the threads.
class PipelinePlan {
 public:
  PipelinePlan(std::vector<StageLaunch> stages, PipelineShape shape, int threads);

  size_t workspace_bytes() const;
  Trace entries() const;
  void operator()(const Frame& frame) const;

 private:
  int64_t blocks() const;
  int64_t rows_from(int64_t first) const;
  void run_block(const Frame& frame, int64_t index, int seat, bool look_ahead,
                 std::span<double> times) const;
  void run_block_by_block(const Frame& frame) const;
  void run_stage_by_stage(const Frame& frame) const;

  std::vector<StageLaunch> stages_;
  PipelineShape shape_;
  int64_t threads_;
  double flops_ = 0;
  int64_t block_rows_;
  bool stage_by_stage_;
  /// The first block of each task, and then the number of blocks.
  std::vector<int64_t> task_starts_;
};

}  // namespace tapetum::cpu
