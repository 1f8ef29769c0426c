#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "media/space/pose.h"
#include "models/bevformer/config.h"

namespace tapetum::bevformer {

inline constexpr std::string_view kLidarFrame = "LIDAR_TOP";
inline constexpr std::string_view kBaseFrame = "base_link";
inline constexpr std::string_view kSyntheticRig = "synthetic_6cam";

/// Where each camera of a nuScenes vehicle looks, in degrees to the left.
inline constexpr PerCamera<double> kUsualHeadings = {0, -55, 55, 180, 110, -110};

/// Takes points in LIDAR_TOP to an image's pixels.
struct Projection {
  Matrix3 intrinsics;
  Pose camera_from_lidar;

  /// The column and row, each times the depth, and the depth.
  Vector3 operator()(const Vector3& point) const {
    return multiply(intrinsics, camera_from_lidar(point));
  }
  bool operator==(const Projection&) const = default;
};

struct Camera {
  Matrix3 intrinsics = kIdentity3;
  /// The size of image that the intrinsics describe.
  Size size;
  /// From its optical frame: x right, y down and z forward.
  Pose ref_from_camera;
};

/// A virtual nuScenes lidar: above the vehicle's origin, with x to the right and y forward.
Pose usual_base_from_lidar();

struct Rig {
  PerCamera<Camera> cameras;
  /// Whether the cameras' reference frame is LIDAR_TOP, and not base_link.
  bool in_lidar_frame = false;
  Pose base_from_lidar = usual_base_from_lidar();
  /// Autoware's node resizes an image without scaling its intrinsics.
  bool scale_intrinsics = true;

  std::string_view frame_id() const { return in_lidar_frame ? kLidarFrame : kBaseFrame; }
  Pose lidar_from_ref() const { return in_lidar_frame ? Pose() : base_from_lidar.inverse(); }
  /// Into a camera's image, resized to `size`.
  Projection projection(int camera, Size size) const;
  /// Into the images that the network sees.
  PerCamera<Projection> network_projections(const Config& config) const;
};

/// Each camera's entry in a list of {"camera", ...} or an object keyed by name; null if it has
/// none. Throws InputError, naming `field`, for an unknown or repeated camera.
PerCamera<const Json*> entries_by_camera(const Json& entries, std::string_view field);

/// Reads a request's `calibration`. What an image's own entry says of its camera comes first.
/// Throws InputError.
Rig parse_rig(Json calibration, const PerCamera<const Json*>& images,
              const PerCamera<Size>& image_sizes);

}  // namespace tapetum::bevformer
