#pragma once

#include <cstdint>
#include <vector>

#include "media/mask.h"

namespace tapetum::server::label_studio {

/// The `rle` of a brush region: the mask as RGBA bytes, 0 or 255, in runs that are packed by bits.
std::vector<uint8_t> encode_brush(const Mask& mask);

}  // namespace tapetum::server::label_studio
