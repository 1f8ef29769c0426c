#pragma once

#include "base/tensor.h"
#include "base/workers.h"
#include "media/image.h"
#include "models/bevformer/config.h"

namespace tapetum::bevformer {

/// Bilinear without antialiasing: bit for bit OpenCV's INTER_LINEAR, which Autoware's node uses.
Image resize_as_opencv(const Image& rgb, Size size, const Workers& workers);

/// An RGB image of the configuration's `camera_size` as the network takes it: BGR less its means,
/// scaled without rounding, and padded with zeros. [1, height, width, 3].
Tensor network_pixels(const Image& rgb, const Config& config, const Workers& workers);

}  // namespace tapetum::bevformer
