#pragma once

#include <span>

#include "media/mask.h"

namespace tapetum {

/// Fills the polygon x0, y0, x1, y1, ... with exactly the pixels that pycocotools gives it.
/// Throws InputError for an odd count of numbers, or one far outside any image.
Mask rasterise_polygon(std::span<const double> coordinates, Size size);

}  // namespace tapetum
