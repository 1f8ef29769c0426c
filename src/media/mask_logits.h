#pragma once

#include <span>

#include "base/workers.h"
#include "media/compact_mask.h"
#include "media/image.h"

namespace tapetum {

/// How a model's plane of mask logits lies over the image.
struct MaskGeometry {
  /// The plane, such as 256x256.
  Size logits;
  /// The mask to make.
  Size image;
  /// For a model that pads its input, as SAM does: the input's size, and the part at its top left
  /// that the image fills. Leave both empty if the image is stretched over the input, as in SAM 2.
  Size input = {};
  Size content = {};
};

/// Foreground is where the resized logit is above 0. Resizes are bilinear, with half-pixel centres
/// and no antialiasing: straight to the image's size, or else to `input`, cropped to `content`,
/// and then to the image's size.
CompactMask mask_from_logits(std::span<const float> logits, const MaskGeometry& geometry,
                             const Workers& workers);

}  // namespace tapetum
