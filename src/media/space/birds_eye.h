#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "media/colour.h"
#include "media/image.h"
#include "media/space/cuboid.h"
#include "media/stroke.h"

namespace tapetum {

struct LegendEntry {
  std::string name;
  Rgb colour = kWhite;
};

/// A dark, square picture of the ground round a vehicle, from above. Places are in metres in the
/// vehicle's frame: x points up the picture and y to the left. What falls outside is left out.
class BirdsEye {
 public:
  /// Shows `range` metres on each side of the origin.
  explicit BirdsEye(double range, int side = 1000);

  /// The column and row, in pixels.
  std::array<float, 2> pixel(double x, double y) const;

  /// A square of `width` whole pixels. Quick enough for a whole point cloud.
  void point(double x, double y, const Rgb& colour, int width = 1);
  void line(double x0, double y0, double x1, double y1, const Pen& pen);
  /// The footprint, with a line from its centre to its front.
  void box(const Cuboid& box, const Rgb& colour);
  /// Labelled circles round the origin, `step` metres apart.
  void range_rings(double step);
  /// An arrowhead at the origin.
  void vehicle();
  /// Centred on the place.
  void text(double x, double y, std::string_view text, const Rgb& colour);
  /// In the top left corner.
  void legend(std::span<const LegendEntry> entries);

  const Image& image() const { return image_; }

 private:
  Segment segment(double x0, double y0, double x1, double y1) const;

  Image image_;
  double range_;
  /// The width of a thin line, in pixels.
  float unit_;
};

}  // namespace tapetum
