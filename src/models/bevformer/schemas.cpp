#include "models/bevformer/schemas.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/limits.h"
#include "models/bevformer/config.h"
#include "models/common/request_fields.h"

namespace tapetum::bevformer {
namespace {

constexpr std::string_view kSchemas = R"json({
"pose": {"type": ["array", "object", "null"],
  "description": "A 4x4 matrix, {translation, rotation_wxyz} or {x, y, z, roll, pitch, yaw}"},
"file": {"type": ["string", "null"], "contentEncoding": "base64",
  "description": "A JPEG, PNG, WebP, TIFF or BMP file"},
"camera": {"type": "object", "properties": {
  "camera": {"type": "string"},
  "intrinsics": {"type": ["array", "null"], "description": "3x3, of the image as it is sent"},
  "width": {"type": ["integer", "null"], "minimum": 1,
    "description": "With `height`, the size that the intrinsics are for, if not the image's"},
  "height": {"type": ["integer", "null"], "minimum": 1}}},
"calibration": {"type": ["object", "null"], "default": {}, "properties": {
  "preset": {"type": ["string", "null"], "enum": ["synthetic_6cam", null]},
  "cameras": {"type": ["object", "array", "null"], "default": {},
    "description": "By name: `intrinsics`, and `T_ref_from_camera` from its optical frame"},
  "frame_id": {"type": ["string", "null"], "enum": ["base_link", "LIDAR_TOP", null],
    "default": "base_link", "description": "The frame that `T_ref_from_camera` leads to"},
  "scale_intrinsics": {"type": ["boolean", "null"], "default": true,
    "description": "False leaves them as they are when an image is resized, as Autoware does"}}},
"stream": {"type": ["object", "null"], "description": "Frames with one id share a history",
  "properties": {
    "id": {"type": ["string", "integer", "null"], "default": "default"},
    "reset": {"type": ["boolean", "null"], "default": false},
    "timestamp_s": {"type": ["number", "null"]}}},
"ego": {"type": ["object", "null"], "default": {}, "description": "In base_link; zeros if absent",
  "properties": {
    "accel": {"type": ["array", "null"], "description": "m/s2, gravity included"},
    "rotation_rate": {"type": ["array", "null"], "description": "rad/s"},
    "velocity": {"type": ["array", "null"], "description": "m/s"}}},
"request": {"type": "object", "additionalProperties": false, "required": ["images"], "properties": {
  "images": {"type": ["array", "object"],
    "description": "The six cameras in any order: a list, or each file under its camera's name"},
  "calibration": {}, "stream": {}, "ego": {},
  "score_threshold": {"type": ["number", "null"], "minimum": 0, "maximum": 1, "default": 0.2},
  "max_num": {"type": ["integer", "null"], "minimum": 1, "maximum": 9000, "default": 300,
    "description": "The most boxes, before the threshold"},
  "physical_boxes": {"type": ["boolean", "null"], "default": false,
    "description": "Length, width and heading, in place of Autoware's width, length and yaw"},
  "output_frame": {"type": ["string", "null"], "enum": ["LIDAR_TOP", "base_link", null],
    "default": "LIDAR_TOP"},
  "return_raw": {"type": ["boolean", "null"], "default": false,
    "description": "Adds `raw`: the network's `logits` and `boxes` for every query"},
  "can_bus_layout": {"type": ["string", "null"], "enum": ["default", "training", "node", null],
    "default": "default"}}},
"reply": {"type": "object",
  "required": ["model", "revision", "precision", "frame_id", "num_detections", "detections", "meta",
               "timing_ms"],
  "properties": {
    "model": {"type": "string"}, "revision": {"type": ["string", "null"]},
    "precision": {"type": "string"}, "frame_id": {"type": "string"},
    "num_detections": {"type": "integer"},
    "detections": {"type": "array", "description": "Best first", "items": {"type": "object",
      "required": ["label", "label_id", "class_name", "score", "center", "size", "yaw", "velocity"],
      "properties": {
        "label": {"type": "string", "description": "Autoware's"}, "label_id": {"type": "integer"},
        "class_name": {"type": "string"}, "score": {"type": "number"},
        "center": {"type": "array", "items": {"type": "number"}},
        "size": {"type": "array", "items": {"type": "number"}}, "yaw": {"type": "number"},
        "velocity": {"type": "array", "items": {"type": "number"}}}}},
    "meta": {"type": "object"}, "raw": {"type": "object"},
    "pictures": {"type": "object", "additionalProperties": {"type": "string"},
      "description": "With `return_pictures`, in base64: `bev`, a PNG, and a JPEG for each camera"},
    "timing_ms": {"type": "object", "additionalProperties": {"type": "number"}}}}
})json";

Json assemble_schemas() {
  Json all = parse_json(kSchemas, "the schemas");
  const Json pose = all["pose"];
  const Json file = all["file"];
  for (const char* side : {"width", "height"})
    all["camera"]["properties"][side]["maximum"] = kLongestImageSide;
  all["camera"]["properties"]["T_ref_from_camera"] = pose;
  all["calibration"]["properties"]["T_ref_from_lidar"] = pose;
  all["stream"]["properties"]["T_world_from_ego"] = pose;
  Json image = all["camera"];
  image["properties"]["data"] = file;
  all["image"] = image;
  Json& fields = all["request"]["properties"];
  for (const char* part : {"calibration", "stream", "ego"}) fields[part] = all[part];
  fields["images"]["items"] = image;
  for (const std::string_view name : kCameraNames) {
    Json& entry = fields["images"]["properties"][name] = file;
    entry["type"] = Json::array({"string", "object"});
  }
  return all;
}

}  // namespace

const Json& schema_of(std::string_view name) {
  static const Json all = assemble_schemas();
  return all.at(name);
}

void settle_part(Json& part, const Json& schema, std::string_view where) {
  if (!part.is_object()) fail<InputError>("{} must be an object", where);
  try {
    settle_fields(part, schema);
  } catch (const InputError& error) {
    fail<InputError>("{}: {}", where, error.what());
  }
}

}  // namespace tapetum::bevformer
