#pragma once

#include "base/workers.h"
#include "media/image.h"

namespace tapetum {

/// Bilinear, antialiased when shrinking: bit for bit Pillow's BILINEAR, across and then down.
/// Pillow 13 takes tall images in the other order; torchvision does not. Alpha is just a channel.
Image resize(const Image& image, Size size, const Workers& workers);

}  // namespace tapetum
