#pragma once

#include <cstdint>
#include <vector>

#include "media/mask.h"

namespace tapetum {

/// The `rle` of a brush region in Label Studio: RGBA bytes, 0 or 255, in runs packed by bits.
std::vector<uint8_t> encode_brush(const Mask& mask);

}  // namespace tapetum
