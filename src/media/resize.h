#pragma once

#include "base/workers.h"
#include "media/image.h"

namespace tapetum {

/// Bilinear, antialiased when shrinking: bit for bit what Pillow's BILINEAR gives for grey and RGB.
/// Alpha is treated as one more channel.
Image resize(const Image& image, Size size, const Workers& workers);

}  // namespace tapetum
