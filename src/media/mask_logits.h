#pragma once

#include <optional>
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

/// How little a mask depends on where its logits are cut: the area above +offset as a share of the
/// area above -offset, both at the image's size. Absent if that is below `least`. Only pixels near
/// the two outlines are interpolated, and none where the logits alone put `least` out of reach.
std::optional<float> stability_of(std::span<const float> logits, const MaskGeometry& geometry,
                                  float offset, float least);

}  // namespace tapetum
