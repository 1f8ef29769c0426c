#pragma once

#include <array>
#include <span>
#include <string_view>

#include "base/json.h"

namespace tapetum {

using Vector3 = std::array<double, 3>;
/// Row by row.
using Matrix3 = std::array<Vector3, 3>;
/// In the order w, x, y, z.
using Quaternion = std::array<double, 4>;

inline constexpr Matrix3 kIdentity3 = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

Vector3 multiply(const Matrix3& matrix, const Vector3& vector);
Matrix3 multiply(const Matrix3& left, const Matrix3& right);
double determinant(const Matrix3& matrix);

/// A rigid transform. Name one `a_from_b`: it takes coordinates in frame b to frame a.
struct Pose {
  Matrix3 rotation = kIdentity3;
  Vector3 translation = {};

  /// The quaternion is normalised first.
  static Pose from_quaternion(const Vector3& translation, const Quaternion& rotation);
  /// Turns about the fixed axes x, y and z in that order, as ROS does. In radians.
  static Pose from_angles(const Vector3& translation, double roll, double pitch, double yaw);
  /// The 16 numbers of a 4×4 matrix, row by row. Throws InputError, naming `what`, unless it is
  /// rigid to within the rounding of numbers typed by hand.
  static Pose from_matrix(std::span<const double, 16> matrix, std::string_view what);

  Vector3 operator()(const Vector3& point) const;
  Pose operator*(const Pose& first) const;
  Pose inverse() const;

  /// The one with w ≥ 0.
  Quaternion quaternion() const;
  /// The heading of the x axis, in [−π, π].
  double yaw() const;

  bool operator==(const Pose&) const = default;
};

/// Reads a 4×4 matrix (nested, or 16 numbers), {"translation", "rotation_wxyz"} or Autoware's
/// {"x", "y", "z", "roll", "pitch", "yaw"}. Throws InputError, naming `what`.
Pose parse_pose(const Json& json, std::string_view what);
/// As a nested 4×4 matrix.
Json pose_json(const Pose& pose);

/// Fills `numbers` from a list of as many finite numbers, or from such a list in rows of
/// `columns`. Throws InputError, naming `what`.
void parse_numbers(const Json& json, std::string_view what, std::span<double> numbers,
                   size_t columns = 0);

}  // namespace tapetum
