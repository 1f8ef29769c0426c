#pragma once

#include "base/tensor.h"
#include "models/bevformer/rig.h"

namespace tapetum::bevformer {

/// Which cameras see each cell of the grid, and where.
struct Visibility {
  /// The BEV graph's kViewCameras and kViewAnchors, with as many views as the most seen cell has.
  Tensor cameras;
  Tensor anchors;
  PerCamera<int64_t> visible_cells{};
  int64_t unseen_cells = 0;
};

Visibility find_visibility(const PerCamera<Projection>& projections, const Config& config);

}  // namespace tapetum::bevformer
