#pragma once

#include <span>

#include "media/image.h"

namespace tapetum {

/// An RGB image of `size`, whose pixels are read bilinearly from `source` at `places`: a column and
/// a row for each. Around the source all is black, as is a place that is not finite.
Image remap(const Image& source, std::span<const float> places, Size size);

}  // namespace tapetum
