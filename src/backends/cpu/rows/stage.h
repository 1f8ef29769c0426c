#pragma once

#include <functional>
#include <vector>

#include "backends/cpu/kernel.h"
#include "backends/cpu/simd/product.h"

namespace tapetum::cpu {

/// Where a pipeline keeps a value's rows: in its tensor, or in scratch memory a block at a time.
struct Register {
  Slot slot = kNoSlot;
  int64_t width = 0;
  int64_t stride = 0;
  /// Floats for each row of scratch before this one; negative for a value kept in its tensor.
  int64_t scratch_offset = -1;

  bool is_dense() const { return stride == width; }
};

/// The consecutive rows that a stage is to compute.
struct Block {
  const Frame& frame;
  int64_t first;
  int64_t count;
  /// Scratch has room for `scratch_rows` rows of each register; this block's start at
  /// `scratch_row`.
  float* scratch;
  int64_t scratch_rows;
  int64_t scratch_row;
  /// Which of the stage's parts to compute.
  int64_t first_part;
  int64_t end_part;
  /// What the next block will need. May be null.
  Lookahead* lookahead = nullptr;

  Rows operator[](const Register& place) const {
    if (place.slot == kNoSlot) return {};
    if (place.scratch_offset < 0)
      return {frame.at<float>(place.slot) + first * place.stride, place.stride};
    return {scratch + place.scratch_offset * scratch_rows + scratch_row * place.stride,
            place.stride};
  }
};

struct StageLaunch {
  std::function<void(const Block&)> run;
  TraceEntry entry;
  /// How many ranges of columns can be computed apart, for when rows are too few to share out.
  int64_t parts = 1;
  /// Whole inputs that it reads roughly in step with its own rows, and that are worth fetching
  /// ahead.
  std::vector<Slot> streamed;
};

/// A pipeline's sizes, with the places of one stage's values.
struct StageSizes {
  const Sizes& sizes;
  int64_t rows;
  /// As Stage::row_inputs.
  std::vector<Register> inputs;
  Register output;
};

/// One step of a pipeline: computes a block of rows, which are vectors along the last axis.
class Stage {
 public:
  virtual ~Stage() = default;

  virtual void pack(WeightStore& /*store*/, const Workers& /*workers*/) {}
  virtual StageLaunch plan(const StageSizes& at) const = 0;

  /// Read at the block's own rows, so an earlier stage may make them. kNoSlot for an absent one.
  std::vector<Slot> row_inputs;
  /// Read anywhere, so they are complete before the pipeline starts.
  std::vector<Slot> whole_inputs;
  Slot output = kNoSlot;
  /// The output's width if no tensor has its shape, which keeps it in scratch memory; else 0.
  int64_t own_width = 0;
  /// How many of the pipeline's rows make one of the output's.
  int64_t rows_per_result = 1;
  /// It is fastest on a multiple of this many rows.
  int64_t tile_rows = 1;
  /// It wants at least about this many rows at a time.
  int64_t block_rows = 1;
};

}  // namespace tapetum::cpu
