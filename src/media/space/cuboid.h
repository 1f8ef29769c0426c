#pragma once

#include <array>

#include "media/space/pose.h"

namespace tapetum {

/// An upright 3D box, in metres.
struct Cuboid {
  Vector3 centre = {};
  /// Length (along the heading), width and height.
  Vector3 size = {};
  /// The heading, in radians anticlockwise from the frame's x axis.
  double yaw = 0;

  /// The bottom face and then the top, each anticlockwise from above, from the front left.
  std::array<Vector3, 8> corners() const;
  /// The same box in another frame. It stays upright there.
  Cuboid moved(const Pose& new_from_old) const;
};

/// The same direction, in [−π, π].
double wrap_angle(double radians);

}  // namespace tapetum
