#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "fuzz/target.h"
#include "models/bevformer/frame.h"
#include "models/common/request_fields.h"
#include "models/ptv3/input.h"

namespace tapetum::fuzz::frames {
namespace {

void check_pose(const Pose& pose) {
  expect(std::abs(determinant(pose.rotation) - 1) < 0.1, "a pose is rigid");
  expect(std::ranges::all_of(pose.translation, [](double part) { return std::isfinite(part); }),
         "a pose is finite");
}

void check_frame(const bevformer::Frame& frame) {
  for (const bevformer::Camera& camera : frame.rig.cameras) {
    expect(camera.size.width > 0 && camera.size.height > 0, "a camera has a size");
    expect(camera.intrinsics[0][0] > 0 && camera.intrinsics[1][1] > 0, "a camera has a focus");
    check_pose(camera.ref_from_camera);
  }
  check_pose(frame.rig.base_from_lidar);
  if (frame.stream) check_pose(frame.stream->world_from_ego);
  expect(static_cast<size_t>(frame.layout) < bevformer::kCanBusLayouts.size(), "a layout is known");
  expect(frame.boxes.max_num > 0, "some boxes are wanted");
}

bevformer::CameraImage file_in(const Json& data, const std::string& field) {
  return {file_bytes(data, field)};
}

/// A letter, then JSON: a Pose, a cloud's Envelope, or a frame of Files or of places in an Array.
bool read(std::string_view bytes) {
  static const std::vector<bevformer::CameraImage> pictures = {
      {.pixels = std::make_shared<Image>(Image::blank({4, 3}))},
      {.pixels = std::make_shared<Image>(Image::blank({4, 3}, 1))}};
  if (bytes.empty()) return false;
  return accepts<InputError>([&] {
    Json json = parse_json(bytes.substr(1), "a request");
    if (bytes[0] == 'P') {
      check_pose(parse_pose(json, "a pose"));
    } else if (bytes[0] == 'E') {
      open_envelope(std::move(json));
    } else if (bytes[0] == 'F') {
      check_frame(bevformer::parse_frame(std::move(json), &file_in));
    } else {
      check_frame(bevformer::parse_frame(std::move(json), pictures));
    }
  });
}

Strings seeds() {
  const std::string matrix = "[[0,-1,0,1],[1,0,0,2],[0,0,1,3],[0,0,0,1]]";
  const std::string quaternion = R"({"translation":[1,2,3],"rotation_wxyz":[0.5,0.5,-0.5,0.5]})";
  const std::string angles = R"({"x":1,"y":2,"z":3,"roll":0.1,"pitch":0,"yaw":7})";
  const std::string lens = R"("intrinsics":[[9,0,2],[0,9,1],[0,0,1]],"T_ref_from_camera":)";
  const std::string one_pixel_bmp = "Qk0eAAAAAAAAABoAAAAMAAAAAQABAAEAGAABAgMA";
  std::string files;
  std::string places;
  std::string samples;
  for (const std::string_view name : bevformer::kCameraNames) {
    const char* comma = files.empty() ? "" : ",";
    files += fmt::format(R"({}"{}":"{}")", comma, name, one_pixel_bmp);
    places += fmt::format(R"({}"{}":{{"path":0}})", comma, name);
    samples += fmt::format(R"({}{{"camera":"{}","data":0,{}{}}})", comma, name, lens, angles);
  }
  return {"P" + matrix,
          "P[1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1]",
          "P" + quaternion,
          "P" + angles,
          R"(E{"data":"AAAAAA==","fmt":"bin","fields":["x, y","z"]})",
          R"(E{"data":"data:;base64,aGk=","fmt":null,"fields":"x,y,z"})",
          R"(F{"images":{)" + files + R"(},"calibration":{"preset":"synthetic_6cam","CAM_BACK":{)" +
              lens + matrix + R"(,"width":8,"height":6}},"score_threshold":0.5,"max_num":9,
"physical_boxes":true,"output_frame":"base_link","return_raw":true,"can_bus_layout":"node"})",
          R"(A{"images":{)" + places + R"(},"calibration":{"preset":"synthetic_6cam",
"cameras":[{"camera":"CAM_FRONT","intrinsics":[9,0,2,0,9,1,0,0,1]}],"scale_intrinsics":false},
"ego":{"accel":[0,0,9.8],"rotation_rate":[0,0,0.1],"velocity":[5,0,0]},
"stream":{"id":7,"reset":true,"timestamp_s":0.5,"T_world_from_ego":)" +
              quaternion + "}}",
          R"(A{"images":[)" + samples + R"(],"stream":{"id":"a"},
"calibration":{"frame_id":"LIDAR_TOP","T_ref_from_lidar":)" +
              matrix + "}}"};
}

void list_values(Json& json, std::vector<Json*>& values) {
  values.push_back(&json);
  if (!json.is_structured()) return;
  for (Json& member : json) list_values(member, values);
}

/// Swaps one value for an odd one or for a copy of another, so that the JSON still parses.
std::string mutate(std::string_view bytes, Random& random) {
  static const Json odd = parse_json(
      R"([null,true,[],{},"","\u001b","CAM_BACK",0,1,-1,0.5,2.0,1e-320,1e39,1e308,-1e308,65501,)"
      R"(4294967296,18446744073709551615])",
      "odd values");
  Json json;
  if (bytes.empty() || !accepts<InputError>([&] { json = parse_json(bytes.substr(1), "it"); }))
    return std::string(bytes);
  std::vector<Json*> values;
  list_values(json, values);
  Json* const changed = values[random() % values.size()];
  *changed = random() % 3 == 0 ? *values[random() % values.size()] : odd[random() % odd.size()];
  return bytes[0] + dump_json(json);
}

const Registration registration(
    {"frames", read, seeds,
     words_in(R"(null true [] {} "" -1 0, 1e308 \u0000 "image":0, "data":0, "camera":"CAM_BACK", )"
              R"("width":1, "height":1, "cameras":{}, "frame_id":"LIDAR_TOP", "training" "npz" )"
              R"("preset":"synthetic_6cam", "CAM_FRONT":{}, data:;base64,)"),
     mutate});

}  // namespace
}  // namespace tapetum::fuzz::frames
