#pragma once

#include <span>
#include <string>
#include <string_view>

#include "media/clouds/cloud.h"

/// Readers throw InputError with the cause; their caller knows the source's name.
namespace tapetum {

bool looks_like_pcd(std::string_view bytes);
/// ascii, binary or binary_compressed, with any fields in any order.
PointCloud decode_pcd(std::string_view bytes);

bool looks_like_ply(std::string_view bytes);
/// The vertices of an ascii or binary file.
PointCloud decode_ply(std::string_view bytes);

/// Rows of little-endian float32 with no header, as KITTI and nuScenes store them.
PointCloud decode_float_rows(std::string_view bytes, std::span<const std::string> fields);

struct PointCloud2Message {
  int64_t stamp_ns = 0;
  std::string frame_id;
  /// Borrows from the message's bytes.
  PointRecords records;
};

/// A sensor_msgs/msg/PointCloud2 in CDR, as ROS 2 sends and records it.
PointCloud2Message parse_point_cloud2(std::string_view bytes);

/// A field to write: one number for each point.
struct CloudColumn {
  std::string name;
  Tensor values;
};

/// Both write binary files. The columns are equally long, of integers up to 32 bits or floats.
std::string encode_pcd(std::span<const CloudColumn> columns);
std::string encode_ply(std::span<const CloudColumn> columns);

/// Appends the columns' values to `bytes`, point by point.
void append_records(std::span<const CloudColumn> columns, std::string& bytes);

}  // namespace tapetum
