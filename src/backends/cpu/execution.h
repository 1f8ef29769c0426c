#pragma once

#include <memory>

#include "backends/cpu/buffer_pool.h"
#include "backends/cpu/segment.h"

namespace tapetum::cpu {

/// The state of one run: where each value is.
class Execution {
 public:
  /// `arena` may be null, and is replaced if it is too small.
  Execution(const Schedule& schedule, std::span<const Tensor> inputs,
            std::unique_ptr<Buffer>& arena, BufferPool& results, const Workers& workers,
            Trace* trace);

  /// Runs `first`, then plans and runs whatever remains.
  std::vector<Tensor> run(const Segment& first);

 private:
  void hold(Slot slot, Tensor tensor);
  void run_segment(const Segment& segment);
  void run_launch(const Launch& launch, std::byte* workspace);
  /// Runs the If that follows `done`, and returns that step as a segment with nothing left to do.
  Segment run_branch(const Segment& done);
  Segment plan_after(const Segment& done);

  const Schedule& schedule_;
  std::unique_ptr<Buffer>& arena_;
  BufferPool& results_;
  const Workers& workers_;
  Trace* trace_;
  std::vector<std::byte*> addresses_;
  /// The values that are not in the arena.
  std::vector<Tensor> tensors_;
};

}  // namespace tapetum::cpu
