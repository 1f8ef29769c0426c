#pragma once

#include <span>
#include <vector>

#include "base/function_ref.h"
#include "media/regions.h"

/// A photo far larger than the model's input loses its small objects, so it is seen in parts.
namespace tapetum::annotate {

struct Tiling {
  /// In pixels. 0 leaves photos whole.
  int side = 0;
  /// The least that neighbours share, as a part of the side.
  double overlap = 0.25;
};

struct Finding {
  int category = 0;
  float score = 0;
  CompactMask mask;
};

/// Evenly spaced, of one size, and in reading order.
std::vector<Region> tiles_of(Size photo, const Tiling& tiling);

/// Of the views that hold the box, the smallest, and then the one that leaves it the most room.
/// The last is taken to hold any box.
size_t best_view(std::span<const Region> views, const Box& box);

/// Searches each tile, and joins the parts of an object that several tiles saw. A search of the
/// whole photo adds what was too large for the tiles.
std::vector<Finding> search_in_tiles(const Image& photo, const Tiling& tiling,
                                     FunctionRef<std::vector<Finding>(const Image&)> search);

}  // namespace tapetum::annotate
