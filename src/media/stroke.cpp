#include "media/stroke.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "media/regions.h"

namespace tapetum {
namespace {

Region region_near(const Segment& segment, float reach, Size size) {
  const auto [x0, y0, x1, y1] = segment;
  if (!std::isfinite(x0 + y0 + x1 + y1)) return {};
  const auto clip = [](float value, float limit) {
    return static_cast<int>(std::clamp(value, 0.0F, limit));
  };
  return {clip(std::min(x0, x1) - reach, size.width), clip(std::min(y0, y1) - reach, size.height),
          clip(std::max(x0, x1) + reach + 1, size.width),
          clip(std::max(y0, y1) + reach + 1, size.height)};
}

Region region_near(std::span<const Segment> segments, float reach, Size size) {
  Region all = {size.width, size.height, 0, 0};
  for (const Segment& segment : segments) {
    const Region one = region_near(segment, reach, size);
    if (one.empty()) continue;
    all = {std::min(all.left, one.left), std::min(all.top, one.top), std::max(all.right, one.right),
           std::max(all.bottom, one.bottom)};
  }
  return all;
}

double distance(const Segment& segment, double x, double y) {
  const double dx = double{segment.x1} - segment.x0;
  const double dy = double{segment.y1} - segment.y0;
  x -= segment.x0;
  y -= segment.y0;
  const double length_squared = dx * dx + dy * dy;
  if (length_squared > 0) {
    const double along = std::clamp((x * dx + y * dy) / length_squared, 0.0, 1.0);
    x -= along * dx;
    y -= along * dy;
  }
  return std::sqrt(x * x + y * y);
}

}  // namespace

void stroke(Image& image, std::span<const Segment> segments, const Pen& pen) {
  // Coverage falls from all to nothing over the one pixel that straddles the line's side.
  const float reach = pen.width / 2 + 0.5F;
  const Region all = region_near(segments, reach, image.size());
  if (all.empty()) return;
  Image opacities = Image::blank({all.right - all.left, all.bottom - all.top}, 1);
  for (const Segment& segment : segments) {
    const Region near = region_near(segment, reach, image.size());
    for (int y = near.top; y < near.bottom; ++y) {
      for (int x = near.left; x < near.right; ++x) {
        const double coverage = std::clamp(reach - distance(segment, x + 0.5, y + 0.5), 0.0, 1.0);
        uint8_t& opacity = opacities.row(y - all.top)[x - all.left];
        opacity = std::max(opacity, static_cast<uint8_t>(coverage * pen.opacity));
      }
    }
  }
  for (int y = 0; y < opacities.height; ++y) {
    const uint8_t* opacity = opacities.row(y);
    uint8_t* pixels = image.row(all.top + y) + all.left * 3;
    for (int x = 0, width = opacities.width; x < width; ++x) {
      if (opacity[x] != 0) blend_pixel(pixels + x * 3, pen.colour, opacity[x]);
    }
  }
}

}  // namespace tapetum
