#pragma once

#include <vector>

#include "media/mask.h"

namespace tapetum {

/// A corner between pixels: (0, 0) is the image's top left, (width, height) its bottom right.
struct Vertex {
  int x = 0;
  int y = 0;

  bool operator==(const Vertex&) const = default;
};

/// A closed path along pixel edges. The first vertex is not repeated at the end.
using Ring = std::vector<Vertex>;

/// One piece of a mask, whose pixels join by their sides. As seen on a screen, the outline runs
/// clockwise and the holes anticlockwise.
struct Polygon {
  Ring outline;
  std::vector<Ring> holes;
};

/// The mask's exact boundary: filling the outlines, less their holes, gives the mask back.
/// Pieces come in the order of their first pixels, row by row.
std::vector<Polygon> trace_polygons(const Mask& mask);

/// COCO's `segmentation`: x0, y0, x1, y1, ... for each piece. COCO has no holes, so a slit of no
/// width joins each to its outline. pycocotools rasterises these to exactly the mask.
std::vector<std::vector<int>> coco_polygons(const Mask& mask);

}  // namespace tapetum
