#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "media/image.h"
#include "models/common/config.h"

namespace tapetum::bevformer {

inline constexpr std::string_view kModelType = "bevformer";
inline constexpr std::string_view kTask = "surround-3d-detection";
inline constexpr std::string_view kImageRole = "image-encoder";
inline constexpr std::string_view kBevRole = "bev-transformer";

/// In the order of the network's camera embeddings.
inline constexpr std::array<std::string_view, 6> kCameraNames = {
    "CAM_FRONT", "CAM_FRONT_RIGHT", "CAM_FRONT_LEFT",
    "CAM_BACK",  "CAM_BACK_LEFT",   "CAM_BACK_RIGHT"};
inline constexpr int kCameras = kCameraNames.size();
template <class T>
using PerCamera = std::array<T, kCameras>;

struct ObjectClass {
  std::string_view name;
  /// What Autoware publishes for it.
  std::string_view label;
};

inline constexpr std::array<ObjectClass, 10> kClasses = {{{"car", "CAR"},
                                                          {"truck", "TRUCK"},
                                                          {"construction_vehicle", "TRUCK"},
                                                          {"bus", "TRUCK"},
                                                          {"trailer", "TRUCK"},
                                                          {"barrier", "UNKNOWN"},
                                                          {"motorcycle", "MOTORCYCLE"},
                                                          {"bicycle", "BICYCLE"},
                                                          {"pedestrian", "PEDESTRIAN"},
                                                          {"traffic_cone", "UNKNOWN"}}};
inline constexpr int64_t kClassCount = kClasses.size();

/// The space that the grid covers, in metres in LIDAR_TOP: x to the right and y forward.
inline constexpr double kReach = 51.2;
inline constexpr double kFloor = -5;
inline constexpr double kCeiling = 3;
/// The heights at which each cell is looked for in the images.
inline constexpr int64_t kPillarPoints = 4;
inline constexpr int64_t kCanBusSize = 18;

/// The columns of the network's `boxes`.
enum BoxCode { kX, kY, kLogWidth, kLogLength, kZ, kLogHeight, kSin, kCos, kVx, kVy, kBoxCodes };

/// The defaults are BEVFormer-small's, whose checkpoint comes without a config.json.
struct Config {
  /// Every image is first brought to `camera_size`, and then to `scaled_size`.
  Size camera_size = {1600, 900};
  Size scaled_size = {1280, 720};
  int64_t stem_width = 64;
  std::vector<int64_t> depths = {3, 4, 23, 3};
  int64_t width = 256;
  int64_t heads = 8;
  int64_t bev_side = 150;
  /// History turns about this cell corner. Training left it at the middle of a larger model's grid.
  int64_t rotation_centre = 100;
  int64_t queries = 900;
  int64_t encoder_layers = 3;
  int64_t decoder_layers = 6;

  /// The backbone shrinks an image by this much.
  static constexpr int kStride = 32;
  /// `scaled_size`, padded below and to the right.
  Size input_size() const;
  int64_t cells() const { return bev_side * bev_side; }
};

Config read_config(const ModelConfig& file);

}  // namespace tapetum::bevformer
