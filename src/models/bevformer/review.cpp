#include "models/bevformer/review.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "media/space/cuboid.h"
#include "models/bevformer/visibility.h"

namespace tapetum::bevformer {
namespace {

constexpr double kDegree = std::numbers::pi / 180;
/// Less than the angle between neighbours, so that two swapped cameras are noticed.
constexpr double kMostHeadingError = 40 * kDegree;
/// The cosine of the tilt at which an axis no longer counts as vertical.
constexpr double kVertical = 0.7;
constexpr double kFarthestMount = 30;

/// Where the optical axis points, to the left of forward.
double heading_of(const Pose& lidar_from_camera) {
  return std::atan2(-lidar_from_camera.rotation[0][2], lidar_from_camera.rotation[1][2]);
}

bool is_upright(const Pose& lidar_from_camera) {
  return lidar_from_camera.rotation[2][1] < -kVertical;
}

bool looks_usual(const Pose& lidar_from_camera, int camera) {
  const double error = wrap_angle(heading_of(lidar_from_camera) - kUsualHeadings[camera] * kDegree);
  return is_upright(lidar_from_camera) && std::abs(error) < kMostHeadingError;
}

/// Some cameras' rotations are nearly their own inverses, so only the whole rig gives them away.
bool is_wholly_inverted(const Rig& rig) {
  int usual = 0;
  int usual_inverted = 0;
  for (int camera = 0; camera < kCameras; ++camera) {
    const Pose& given = rig.cameras[camera].ref_from_camera;
    usual += looks_usual(rig.lidar_from_ref() * given, camera) ? 1 : 0;
    usual_inverted += looks_usual(rig.lidar_from_ref() * given.inverse(), camera) ? 1 : 0;
  }
  return usual < kCameras && usual_inverted == kCameras;
}

std::string doubt_about_pose(const Rig& rig, int camera) {
  const Pose& given = rig.cameras[camera].ref_from_camera;
  const Pose pose = rig.lidar_from_ref() * given;
  const auto [x, y, z] = pose.translation;
  if (std::hypot(x, y, z) > kFarthestMount) {
    return fmt::format(
        "it is {:.0f} m from the lidar; T_ref_from_camera must be in metres, and "
        "relative to the vehicle",
        std::hypot(x, y, z));
  }
  if (is_wholly_inverted(rig) ||
      (!is_upright(pose) && looks_usual(rig.lidar_from_ref() * given.inverse(), camera))) {
    return "T_ref_from_camera looks inverted; it must take the camera's points to the vehicle";
  }
  if (looks_usual(pose, camera)) return "";
  if (pose.rotation[2][2] > kVertical) {
    return "its z axis points up; T_ref_from_camera must start from the optical frame (x right, y "
           "down, z forward), not from camera_link";
  }
  if (!is_upright(pose)) {
    return "its y axis does not point down, as that of an upright image's optical frame does";
  }
  return fmt::format(
      "it looks {:.0f}° to the left, where about {}° is usual; check its name, "
      "frame_id and T_ref_from_lidar",
      heading_of(pose) / kDegree, kUsualHeadings[camera]);
}

std::string doubt_about_intrinsics(const Frame& frame, int camera, const Config& config) {
  const auto& [intrinsics, size, pose] = frame.rig.cameras[camera];
  const double cx = intrinsics[0][2];
  const double cy = intrinsics[1][2];
  // Cropping moves the principal point up or down more often than sideways.
  if (std::abs(cx / size.width - 0.5) > 0.07 || std::abs(cy / size.height - 0.5) > 0.15) {
    return fmt::format(
        "the intrinsics look made for another size, about {:.0f}x{:.0f} and not "
        "{}x{}; if so, give that size as its width and height",
        2 * cx, 2 * cy, size.width, size.height);
  }
  if (!frame.rig.scale_intrinsics && size != config.camera_size) {
    return fmt::format("scale_intrinsics is false, so intrinsics for {}x{} are used on {}x{}",
                       size.width, size.height, config.camera_size.width,
                       config.camera_size.height);
  }
  return "";
}

}  // namespace

std::vector<std::string> calibration_warnings(const Frame& frame, const Config& config) {
  std::vector<std::string> warnings;
  for (int camera = 0; camera < kCameras; ++camera) {
    for (const std::string& doubt :
         {doubt_about_pose(frame.rig, camera), doubt_about_intrinsics(frame, camera, config)}) {
      if (!doubt.empty()) warnings.push_back(fmt::format("{}: {}", kCameraNames[camera], doubt));
    }
  }
  return warnings;
}

bool is_sample(const Json& document) {
  return document.is_object() && !document.contains("annotations") &&
         (document.contains("images") || document.contains("calibration"));
}

Json describe_sample(const std::filesystem::path& manifest) {
  const Config config;
  const Frame frame = load_frame(manifest, Json::object());
  const Visibility visibility = find_visibility(frame.rig.network_projections(config), config);
  const auto tenths = [](double number) { return std::round(number * 10) / 10 + 0.0; };
  Json cameras = Json::array();
  for (int index = 0; index < kCameras; ++index) {
    const Camera& camera = frame.rig.cameras[index];
    const double field = 2 * std::atan(camera.size.width / (2 * camera.intrinsics[0][0]));
    const double heading = heading_of(frame.rig.lidar_from_ref() * camera.ref_from_camera);
    cameras.push_back({{"camera", kCameraNames[index]},
                       {"width", frame.image_sizes[index].width},
                       {"height", frame.image_sizes[index].height},
                       {"heading_deg", tenths(heading / kDegree)},
                       {"field_of_view_deg", tenths(field / kDegree)},
                       {"visible_cells", visibility.visible_cells[index]}});
  }
  const auto& stream = frame.stream;
  return {{"kind", "sample"},
          {"source", manifest.native()},
          {"frame_id", frame.rig.frame_id()},
          {"stream_id", stream ? Json(stream->id) : Json()},
          {"timestamp_s", stream && stream->timestamp_s ? Json(*stream->timestamp_s) : Json()},
          {"cells", config.cells()},
          {"unseen_cells", visibility.unseen_cells},
          {"cameras", cameras},
          {"warnings", calibration_warnings(frame, config)}};
}

}  // namespace tapetum::bevformer
