#include "media/rasterise.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/error.h"
#include "media/polygons.h"

namespace tapetum {
namespace {

/// COCO draws edges on a grid this much finer than the pixels.
constexpr int kFineness = 5;
/// Where a pixel's centre lies among its fine cells.
constexpr int kCentre = kFineness / 2;

/// Truncates as COCO does, which is not rounding for negative numbers.
int snap(double value) { return static_cast<int>(std::trunc(value + 0.5)); }

Vertex fine_vertex(double x, double y) {
  constexpr double kFarthest = 2.0 * kLongestImageSide;
  if (!(std::abs(x) <= kFarthest && std::abs(y) <= kFarthest)) {
    fail<InputError>("the polygon's corner ({}, {}) is far outside the image", x, y);
  }
  return {snap(kFineness * x), snap(kFineness * y)};
}

/// If a step along an edge passes a column's centre, flips the first pixel below it.
void mark_crossing(Vertex before, Vertex after, Mask& marks) {
  const int left = std::min(before.x, after.x);
  if (before.x == after.x || left % kFineness != kCentre) return;
  const int x = left / kFineness;
  const int y = std::max(0, (std::min(before.y, after.y) + kCentre) / kFineness);
  if (x < marks.width && y < marks.height) marks.row(y)[x] ^= 1;
}

void mark_edge(Vertex from, Vertex to, Mask& marks) {
  const bool flat = std::abs(to.x - from.x) >= std::abs(to.y - from.y);
  if (flat ? from.x > to.x : from.y > to.y) std::swap(from, to);
  const int steps = flat ? to.x - from.x : to.y - from.y;
  if (steps == 0) return;
  const double slope = static_cast<double>(flat ? to.y - from.y : to.x - from.x) / steps;
  const auto at = [&](int step) {
    const double drift = slope * step;
    return flat ? Vertex{from.x + step, snap(from.y + drift)}
                : Vertex{snap(from.x + drift), from.y + step};
  };
  for (int step = 0; step < steps; ++step) mark_crossing(at(step), at(step + 1), marks);
}

}  // namespace

Mask rasterise_polygon(std::span<const double> coordinates, Size size) {
  const size_t count = coordinates.size();
  if (count % 2 != 0) fail<InputError>("a polygon has {} numbers; it needs x, y pairs", count);
  const auto corner = [&](size_t i) { return fine_vertex(coordinates[i], coordinates[i + 1]); };
  Mask mask = Mask::blank(size);
  for (size_t i = 0; i < count; i += 2) mark_edge(corner(i), corner((i + 2) % count), mask);
  for (int y = 1; y < size.height; ++y) {
    std::transform(mask.row(y - 1), mask.row(y), mask.row(y), mask.row(y), std::bit_xor<>());
  }
  return mask;
}

}  // namespace tapetum
