#pragma once

#include <vector>

#include "backends/cpu/schedule.h"

namespace tapetum::cpu {

/// Consecutive steps whose sizes are all known before the first runs, with their memory planned.
/// Most graphs are one segment; a size that depends on computed data starts another.
struct Segment {
  struct Placed {
    Slot slot;
    int64_t offset;
  };
  struct Planned {
    Launch launch;
    int64_t workspace_offset;
  };

  size_t end_step = 0;
  /// Every slot's type and shape, as far as they are known by the end.
  std::vector<TensorInfo> infos;
  std::vector<Planned> launches;
  std::vector<Placed> in_arena;
  int64_t arena_bytes = 0;
  /// Values that outlive the segment, and so get memory of their own.
  std::vector<Slot> lasting;
  /// Values that follow from the sizes alone, whose contents are already in `infos`.
  std::vector<Slot> known;
};

/// Plans from `first_step` for as far as `infos` settles the sizes.
Segment plan_segment(const Schedule& schedule, size_t first_step, std::vector<TensorInfo> infos,
                     int threads);

}  // namespace tapetum::cpu
