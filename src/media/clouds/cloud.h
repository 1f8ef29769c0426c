#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/limits.h"
#include "base/tensor.h"
#include "media/space/pose.h"

namespace tapetum {

struct CloudPoint {
  float x = 0;
  float y = 0;
  float z = 0;
  /// As the source stored it; 0 if it has none.
  float intensity = 0;

  bool operator==(const CloudPoint&) const = default;
};

/// Every point of its source, in order, whether finite or not.
struct PointCloud {
  std::vector<CloudPoint> points;
  /// The names of all the source's fields, of which four are kept.
  std::vector<std::string> fields;
  bool has_intensity = false;
  /// How it was read, as in "pcd (binary)".
  std::string format;
  /// What was odd about the source.
  std::vector<std::string> warnings;
};

/// A field of each point's record, as in ROS's sensor_msgs/PointField.
struct CloudField {
  std::string name;
  int64_t offset = 0;
  DType dtype = DType::kFloat32;
};

/// Borrowed records, laid out as in sensor_msgs/PointCloud2. They need not be aligned.
struct PointRecords {
  std::string_view data;
  std::vector<CloudField> fields;
  int64_t point_step = 0;
  /// The points in each row.
  int64_t width = 0;
  int64_t height = 1;
  /// 0 means that rows follow one another without a gap.
  int64_t row_step = 0;
  bool big_endian = false;
};

// All of these throw InputError.

/// Takes x, y and z by name, in any case. Intensity is the first field that there is of intensity,
/// scalar_intensity, i, reflectivity, reflectance and remission.
PointCloud unpack_cloud(const PointRecords& records);
/// From a matrix with a row for each point. Without `names` the columns are x, y, z and intensity,
/// and any more are passed over.
PointCloud cloud_from_rows(const Tensor& rows, std::span<const std::string> names = {});
/// The type of one of PointField's constants, from INT8 (1) to FLOAT64 (8).
DType point_field_type(int64_t datatype, std::string_view field);
void check_point_count(int64_t count);

bool is_finite(const CloudPoint& point);
CloudPoint moved(const CloudPoint& point, const Pose& new_from_old);

}  // namespace tapetum
