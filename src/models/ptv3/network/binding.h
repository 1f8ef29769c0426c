#pragma once

#include <string>
#include <string_view>

#include "graph/graph.h"
#include "models/ptv3/package.h"

namespace tapetum::ptv3 {

inline constexpr std::array<std::string_view, 3> kRoles = {"encoder", "seg3d-head", "det3d-head"};
enum Role { kEncoder, kSegmentationHead, kDetectionHead };

/// The grid that each stage's sparse convolutions believe in.
struct Grids {
  std::vector<sparse::Extent> extents;
  /// Whether a graph still looks for neighbours itself, so that the mode cannot be chosen.
  bool fixed = false;
};

/// Makes one of Autoware's graphs ready to compile. Inputs whose sizes are equal come to share a
/// symbol, tables of neighbours become inputs, and only the outputs that are used remain. Throws
/// ModelError, naming `file` and each input or output that is not as expected.
Graph bind(const Graph& graph, Role role, const std::string& file, const Package& package,
           Grids& grids);

}  // namespace tapetum::ptv3
