#include "models/bevformer/rig.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "models/bevformer/schemas.h"

namespace tapetum::bevformer {
namespace {

/// Level cameras on a ring on a car's roof, with about the fields of view of nuScenes' own.
Camera synthetic_camera(int index) {
  constexpr double kQuarterTurn = std::numbers::pi / 2;
  const double heading = kUsualHeadings[index] / 90 * kQuarterTurn;
  const double focal_length = kCameraNames[index] == "CAM_BACK" ? 800 : 1260;
  const Vector3 place = {1 + 0.7 * std::cos(heading), 0.5 * std::sin(heading), 1.55};
  return {{{{focal_length, 0, 800}, {0, focal_length, 450}, {0, 0, 1}}},
          {1600, 900},
          Pose::from_angles(place, -kQuarterTurn, 0, heading - kQuarterTurn)};
}

Matrix3 parse_intrinsics(const Json& json, const std::string& what) {
  std::array<double, 9> k{};
  parse_numbers(json, what, k, 3);
  const Matrix3 matrix = {{{k[0], k[1], k[2]}, {k[3], k[4], k[5]}, {k[6], k[7], k[8]}}};
  if (std::abs(determinant(matrix)) < 1e-9) {
    fail<InputError>("{} is singular; it must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]", what);
  }
  if (matrix[2] != kIdentity3[2]) {
    fail<InputError>("{} must end in the row 0, 0, 1; is it transposed?", what);
  }
  if (k[0] <= 0 || k[4] <= 0) fail<InputError>("{} must have positive focal lengths", what);
  return matrix;
}

/// What is known of one camera so far.
struct CameraDraft {
  std::optional<Matrix3> intrinsics;
  Size size;
  std::optional<Pose> ref_from_camera;

  void overrule(const Json* entry, const std::string& where, Size image_size) {
    if (entry == nullptr || !entry->is_object()) return;
    const auto has = [&](const char* key) {
      return entry->contains(key) && !entry->at(key).is_null();
    };
    if (has("intrinsics")) {
      intrinsics = parse_intrinsics(entry->at("intrinsics"), where + ".intrinsics");
      size = image_size;
    }
    if (has("width") != has("height")) fail<InputError>("{} needs both width and height", where);
    if (has("width")) size = {entry->at("width").get<int>(), entry->at("height").get<int>()};
    if (has("T_ref_from_camera")) {
      ref_from_camera = parse_pose(entry->at("T_ref_from_camera"), where + ".T_ref_from_camera");
    }
  }
};

/// Cameras may also stand beside the calibration's other fields.
void gather_loose_cameras(Json& calibration) {
  if (!calibration.is_object() || calibration.contains("cameras")) return;
  Json cameras = Json::object();
  for (const std::string_view name : kCameraNames) {
    const auto found = calibration.find(name);
    if (found == calibration.end()) continue;
    cameras[name] = std::move(*found);
    calibration.erase(found);
  }
  calibration["cameras"] = std::move(cameras);
}

int camera_index(const Json& name, std::string_view field) {
  const std::string text = name.is_string() ? name.get<std::string>() : name.type_name();
  const auto* const found = std::ranges::find(kCameraNames, text);
  if (found == kCameraNames.end()) {
    const std::vector<std::string> names(kCameraNames.begin(), kCameraNames.end());
    fail<InputError>("{}: {} is not a camera; they are {}", field, quote(text), join(names));
  }
  return found - kCameraNames.begin();
}

Matrix3 stretched(const Matrix3& intrinsics, Size from, Size to) {
  const Matrix3 stretch = {{{static_cast<double>(to.width) / from.width, 0, 0},
                            {0, static_cast<double>(to.height) / from.height, 0},
                            {0, 0, 1}}};
  return multiply(stretch, intrinsics);
}

}  // namespace

Pose usual_base_from_lidar() { return {{{{0, 1, 0}, {-1, 0, 0}, {0, 0, 1}}}, {0, 0, 1.84}}; }

Projection Rig::projection(int camera, Size size) const {
  const Camera& own = cameras[camera];
  return {stretched(own.intrinsics, own.size, size),
          (lidar_from_ref() * own.ref_from_camera).inverse()};
}

PerCamera<Projection> Rig::network_projections(const Config& config) const {
  Rig assumed = *this;
  PerCamera<Projection> projections;
  for (int camera = 0; camera < kCameras; ++camera) {
    if (!scale_intrinsics) assumed.cameras[camera].size = config.camera_size;
    projections[camera] = assumed.projection(camera, config.scaled_size);
  }
  return projections;
}

PerCamera<const Json*> entries_by_camera(const Json& entries, std::string_view field) {
  PerCamera<const Json*> found{};
  for (const auto& item : entries.items()) {
    const Json& entry = item.value();
    const bool names_itself = entry.is_object() && entry.contains("camera");
    if (entries.is_array() && !names_itself) {
      fail<InputError>("{}[{}] must be an object that names its camera", field, item.key());
    }
    const int camera = camera_index(entries.is_array() ? entry["camera"] : Json(item.key()), field);
    if (names_itself && camera_index(entry["camera"], field) != camera) {
      fail<InputError>("{}.{} says that it is another camera", field, kCameraNames[camera]);
    }
    if (found[camera] != nullptr) {
      fail<InputError>("{} has {} more than once", field, kCameraNames[camera]);
    }
    found[camera] = &entry;
  }
  return found;
}

Rig parse_rig(Json calibration, const PerCamera<const Json*>& images,
              const PerCamera<Size>& image_sizes) {
  gather_loose_cameras(calibration);
  settle_part(calibration, schema_of("calibration"), "calibration");
  Rig rig{.in_lidar_frame = calibration["frame_id"] == std::string(kLidarFrame),
          .scale_intrinsics = calibration["scale_intrinsics"]};
  const bool has_preset = calibration.contains("preset");
  if (has_preset && rig.in_lidar_frame) {
    fail<InputError>("calibration: a preset is in {}, so leave out frame_id", kBaseFrame);
  }
  if (calibration.contains("T_ref_from_lidar")) {
    rig.base_from_lidar =
        parse_pose(calibration["T_ref_from_lidar"], "calibration.T_ref_from_lidar");
  }
  const PerCamera<const Json*> listed =
      entries_by_camera(calibration["cameras"], "calibration.cameras");
  for (int camera = 0; camera < kCameras; ++camera) {
    const std::string_view name = kCameraNames[camera];
    CameraDraft draft;
    if (has_preset) {
      const Camera preset = synthetic_camera(camera);
      draft = {preset.intrinsics, preset.size, preset.ref_from_camera};
    }
    if (listed[camera] != nullptr) {
      const std::string where = fmt::format("calibration.cameras.{}", name);
      Json entry = *listed[camera];
      settle_part(entry, schema_of("camera"), where);
      draft.overrule(&entry, where, image_sizes[camera]);
    }
    draft.overrule(images[camera], fmt::format("images.{}", name), image_sizes[camera]);
    if (!draft.intrinsics || !draft.ref_from_camera) {
      fail<InputError>("{} has no {}; give it in calibration.cameras or with the image", name,
                       draft.intrinsics ? "T_ref_from_camera" : "intrinsics");
    }
    rig.cameras[camera] = {*draft.intrinsics, draft.size, *draft.ref_from_camera};
  }
  return rig;
}

}  // namespace tapetum::bevformer
