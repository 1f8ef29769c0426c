#pragma once

#include <string_view>

#include "media/image.h"
#include "models/sam/segmentation.h"

namespace tapetum {

enum class Drawing { kOverlay, kCutout, kMask };

/// Throws InputError, naming `argument`, unless `name` is "overlay", "cutout" or "mask".
Drawing parse_drawing(std::string_view argument, std::string_view name);

/// A picture of each object's best mask, and of all that each phrase found.
Image draw(Drawing drawing, const Image& image, const Segmentation& segmentation);

}  // namespace tapetum
