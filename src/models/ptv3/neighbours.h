#pragma once

#include <span>
#include <vector>

#include "graph/operators/sparse.h"
#include "models/ptv3/table_memory.h"

namespace tapetum::ptv3 {

/// What sparse::find_neighbours gives at each stage, for voxels whose Z-order `codes` ascend at the
/// first. No `extents` means that none is exceeded.
std::vector<Tensor> find_stage_neighbours(std::span<const int64_t> codes, int stages,
                                          std::span<const sparse::Extent> extents,
                                          const Workers& workers, const TableMemory& memory);

}  // namespace tapetum::ptv3
