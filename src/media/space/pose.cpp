#include "media/space/pose.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <numbers>

#include "base/error.h"
#include "base/text.h"

namespace tapetum {
namespace {

/// Rotations written with two decimals pass; a scale, a shear or a misplaced number does not.
constexpr double kRigidTolerance = 0.03;

double dot_product(const Vector3& a, const Vector3& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

Vector3 cross_product(const Vector3& a, const Vector3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

double length_of(const Quaternion& q) {
  return std::hypot(std::hypot(q[0], q[1]), std::hypot(q[2], q[3]));
}

double finite_number(const Json& json, std::string_view what) {
  if (!json.is_number() || !std::isfinite(json.get<double>())) {
    fail<InputError>("{} holds {}, which is not a finite number", what,
                     json.is_number() ? "NaN or infinity" : quote(dump_json(json)));
  }
  return json.get<double>();
}

bool has_just(const Json& object, std::initializer_list<const char*> keys) {
  return object.size() == keys.size() &&
         std::ranges::all_of(keys, [&](const char* key) { return object.contains(key); });
}

}  // namespace

Vector3 multiply(const Matrix3& matrix, const Vector3& vector) {
  return {dot_product(matrix[0], vector), dot_product(matrix[1], vector),
          dot_product(matrix[2], vector)};
}

Matrix3 multiply(const Matrix3& left, const Matrix3& right) {
  Matrix3 product;
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      product[i][j] = dot_product(left[i], {right[0][j], right[1][j], right[2][j]});
    }
  }
  return product;
}

double determinant(const Matrix3& matrix) {
  return dot_product(matrix[0], cross_product(matrix[1], matrix[2]));
}

Pose Pose::from_quaternion(const Vector3& translation, const Quaternion& rotation) {
  const auto [w, x, y, z] = rotation;
  const double s = 2 / (w * w + x * x + y * y + z * z);
  return {{{{1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y)},
            {s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x)},
            {s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y)}}},
          translation};
}

Pose Pose::from_angles(const Vector3& translation, double roll, double pitch, double yaw) {
  return from_quaternion(translation, {std::cos(yaw / 2), 0, 0, std::sin(yaw / 2)}) *
         from_quaternion({}, {std::cos(pitch / 2), 0, std::sin(pitch / 2), 0}) *
         from_quaternion({}, {std::cos(roll / 2), std::sin(roll / 2), 0, 0});
}

Pose Pose::from_matrix(std::span<const double, 16> matrix, std::string_view what) {
  if (!std::ranges::all_of(matrix, [](double value) { return std::isfinite(value); })) {
    fail<InputError>("{} holds NaN or infinity, which is not a finite number", what);
  }
  Pose pose;
  for (int i = 0; i < 3; ++i) {
    std::copy_n(&matrix[4 * i], 3, pose.rotation[i].begin());
    pose.translation[i] = matrix[4 * i + 3];
  }
  const double volume = determinant(pose.rotation);
  if (std::abs(volume) < 1e-6) fail<InputError>("{} is singular: it has no inverse", what);
  if (length_of({matrix[12], matrix[13], matrix[14], matrix[15] - 1}) > 1e-6) {
    fail<InputError>("{} must end in the row 0, 0, 0, 1, not {}, {}, {}, {}; is it transposed?",
                     what, matrix[12], matrix[13], matrix[14], matrix[15]);
  }
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j <= i; ++j) {
      const double error = dot_product(pose.rotation[i], pose.rotation[j]) - kIdentity3[i][j];
      if (!(std::abs(error) <= kRigidTolerance)) {
        fail<InputError>("{} is not rigid: its 3×3 part scales or shears", what);
      }
    }
  }
  if (volume < 0) fail<InputError>("{} is a reflection: one of its axes is reversed", what);
  return pose;
}

Vector3 Pose::operator()(const Vector3& point) const {
  Vector3 moved = multiply(rotation, point);
  for (int i = 0; i < 3; ++i) moved[i] += translation[i];
  return moved;
}

Pose Pose::operator*(const Pose& first) const {
  return {multiply(rotation, first.rotation), (*this)(first.translation)};
}

// Not the transpose, which would be off by a rounded matrix's error.
Pose Pose::inverse() const {
  const double volume = determinant(rotation);
  Pose inverted;
  for (int j = 0; j < 3; ++j) {
    const Vector3 column = cross_product(rotation[(j + 1) % 3], rotation[(j + 2) % 3]);
    for (int i = 0; i < 3; ++i) inverted.rotation[i][j] = column[i] / volume;
  }
  inverted.translation =
      multiply(inverted.rotation, Vector3{-translation[0], -translation[1], -translation[2]});
  return inverted;
}

Quaternion Pose::quaternion() const {
  const auto& [x, y, z] = rotation;
  // Row i is the quaternion times four times its own part i. The largest loses least to rounding.
  const std::array<Quaternion, 4> rows = {
      {{1 + x[0] + y[1] + z[2], z[1] - y[2], x[2] - z[0], y[0] - x[1]},
       {z[1] - y[2], 1 + x[0] - y[1] - z[2], x[1] + y[0], x[2] + z[0]},
       {x[2] - z[0], x[1] + y[0], 1 - x[0] + y[1] - z[2], y[2] + z[1]},
       {y[0] - x[1], x[2] + z[0], y[2] + z[1], 1 - x[0] - y[1] + z[2]}}};
  int best = 0;
  for (int i = 1; i < 4; ++i) {
    if (rows[i][i] > rows[best][best]) best = i;
  }
  Quaternion result = rows[best];
  const double length = result[0] < 0 ? -length_of(result) : length_of(result);
  for (double& part : result) part /= length;
  return result;
}

double Pose::yaw() const { return std::atan2(rotation[1][0], rotation[0][0]); }

void parse_numbers(const Json& json, std::string_view what, std::span<double> numbers,
                   size_t columns) {
  const auto is_list = [](const Json& list, size_t size) {
    return list.is_array() && list.size() == size;
  };
  const size_t count = numbers.size();
  const bool nested =
      columns != 0 && is_list(json, count / columns) &&
      std::all_of(json.begin(), json.end(), [&](const Json& row) { return is_list(row, columns); });
  if (!nested && !is_list(json, count)) {
    const std::string wanted = columns == 0
                                   ? fmt::format("a list of {} numbers", count)
                                   : fmt::format("a {}×{} matrix", count / columns, columns);
    fail<InputError>("{} must be {}, not {}", what, wanted, quote(dump_json(json)));
  }
  for (size_t i = 0; i < count; ++i) {
    numbers[i] = finite_number(nested ? json[i / columns][i % columns] : json[i], what);
  }
}

Pose parse_pose(const Json& json, std::string_view what) {
  if (json.is_array()) {
    std::array<double, 16> matrix{};
    parse_numbers(json, what, matrix, 4);
    return Pose::from_matrix(matrix, what);
  }
  const auto member = [&](const char* key) { return fmt::format("{}.{}", what, key); };
  if (json.is_object() && has_just(json, {"translation", "rotation_wxyz"})) {
    Vector3 translation{};
    Quaternion rotation{};
    parse_numbers(json["translation"], member("translation"), translation);
    parse_numbers(json["rotation_wxyz"], member("rotation_wxyz"), rotation);
    if (std::abs(length_of(rotation) - 1) > kRigidTolerance) {
      fail<InputError>("{} must have length 1, not {:.4g}", member("rotation_wxyz"),
                       length_of(rotation));
    }
    return Pose::from_quaternion(translation, rotation);
  }
  if (json.is_object() && has_just(json, {"x", "y", "z", "roll", "pitch", "yaw"})) {
    const auto number = [&](const char* key) { return finite_number(json[key], member(key)); };
    // Yaw is left alone, because odometry may count whole turns.
    for (const char* tilt : {"roll", "pitch"}) {
      if (std::abs(number(tilt)) > 2 * std::numbers::pi + kRigidTolerance) {
        fail<InputError>("{} is {:g}; angles must be in radians", member(tilt), number(tilt));
      }
    }
    return Pose::from_angles({number("x"), number("y"), number("z")}, number("roll"),
                             number("pitch"), number("yaw"));
  }
  fail<InputError>(
      "{} must be a 4×4 matrix, {{translation, rotation_wxyz}} or {{x, y, z, roll, pitch, yaw}}, "
      "not {}",
      what, quote(dump_json(json)));
}

Json pose_json(const Pose& pose) {
  Json rows = Json::array();
  for (int i = 0; i < 3; ++i) {
    const Vector3& row = pose.rotation[i];
    rows.push_back({row[0], row[1], row[2], pose.translation[i]});
  }
  rows.push_back({0.0, 0.0, 0.0, 1.0});
  return rows;
}

}  // namespace tapetum
