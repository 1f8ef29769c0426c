#include "media/space/cuboid.h"

#include <cmath>
#include <numbers>

namespace tapetum {

std::array<Vector3, 8> Cuboid::corners() const {
  constexpr double kFootprint[4][2] = {{0.5, 0.5}, {-0.5, 0.5}, {-0.5, -0.5}, {0.5, -0.5}};
  const Pose frame_from_box = Pose::from_angles(centre, 0, 0, yaw);
  std::array<Vector3, 8> points{};
  for (int i = 0; i < 8; ++i) {
    const auto [along, across] = kFootprint[i % 4];
    points[i] = frame_from_box({along * size[0], across * size[1], (i < 4 ? -0.5 : 0.5) * size[2]});
  }
  return points;
}

Cuboid Cuboid::moved(const Pose& new_from_old) const {
  const Vector3 heading = multiply(new_from_old.rotation, Vector3{std::cos(yaw), std::sin(yaw), 0});
  return {new_from_old(centre), size, std::atan2(heading[1], heading[0])};
}

double wrap_angle(double radians) { return std::remainder(radians, 2 * std::numbers::pi); }

}  // namespace tapetum
