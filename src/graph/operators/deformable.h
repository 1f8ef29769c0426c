#pragma once

#include <cstdint>
#include <string_view>

/// Our operators that sample an image at places which the network itself computes.
namespace tapetum::fused {

/// (image, weight [out, kernel height, kernel width, in], bias [out]?, steering) -> image: ONNX's
/// DeformConv, channels-last, with one group. At each output pixel, `steering` holds a row and a
/// column offset for each tap, and then, unless `mask` is "none", a factor for each tap: as it is
/// ("plain") or before its sigmoid ("sigmoid"). Other attributes: as fused::kConv.
inline constexpr std::string_view kDeformConv = "tapetum.DeformConv";
inline constexpr int kSteering = 3;
enum class TapMask { kNone, kPlain, kSigmoid };

/// Deformable attention on one level, averaged over the views that a query has:
///
///   maps     [maps, height, width, heads * head width]
///   offsets  [queries, heads * points * 2], as x and y in pixels
///   logits   [queries, heads * points], before a softmax over each head's points
///   anchors  [queries, views, anchors, 2], as x and y from 0 to 1; point p uses p mod anchors
///   sources  int32 [queries, views]?: the map of each view, or any other number for no view
///
/// Without `sources`, view v is of map v. Sampling is bilinear, with zeros outside a map. The
/// result is [queries, heads * head width], and zero for a query without a view. Attribute: heads.
inline constexpr std::string_view kDeformableAttention = "tapetum.DeformableAttention";
enum DeformableInput { kMaps, kOffsets, kLogits, kAnchors, kSources };

/// Calls `visit(pixel's index, weight)` for those of the four pixels round a place that exist.
template <class Real, class Visit>
inline void for_each_corner(Real y, Real x, int64_t height, int64_t width, Visit&& visit) {
  // This also keeps NaN and huge places from becoming integers.
  if (!(y > -1 && y < static_cast<Real>(height) && x > -1 && x < static_cast<Real>(width))) return;
  const int64_t top = static_cast<int64_t>(y) - (y < 0 ? 1 : 0);
  const int64_t left = static_cast<int64_t>(x) - (x < 0 ? 1 : 0);
  const Real down = y - static_cast<Real>(top);
  const Real across = x - static_cast<Real>(left);
  const auto row = [&](int64_t first, Real share) {
    if (left >= 0) visit(first, share * (1 - across));
    if (left + 1 < width) visit(first + 1, share * across);
  };
  if (top >= 0) row(top * width + left, 1 - down);
  if (top + 1 < height) row((top + 1) * width + left, down);
}

}  // namespace tapetum::fused

namespace tapetum {

class Attributes;

/// A fused::kDeformConv's attribute `mask`.
fused::TapMask tap_mask_of(const Attributes& attributes);

}  // namespace tapetum
