#include "models/ptv3/request.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "models/common/decimal.h"
#include "models/common/request_fields.h"

namespace tapetum::ptv3 {
namespace {

constexpr std::string_view kKnobs =
    R"({"type": "object", "additionalProperties": false, "properties": {
  "run_detection": {"type": ["boolean", "null"], "default": true,
                    "description": "Whether to find boxes too. The labels are the same either way"},
  "score_threshold": {"type": ["number", "null"], "minimum": 0, "maximum": 1, "default": 0.1},
  "reconstruction": {"type": ["string", "null"], "enum": ["full", "partial", "none", null],
                     "default": "full",
                     "description": "A row for each point, each point in the crop, or each voxel"},
  "neighbour_mode": {"type": ["string", "null"], "enum": ["alias-first", "exact", null],
                     "default": "alias-first"},
  "min_voxels": {"type": ["integer", "null"], "minimum": 0, "maximum": 256000, "default": 16000,
                 "description": "A cloud with fewer gets an empty result, and `meta.rejected`"},
  "pose": {"type": ["object", "array", "null"], "items": {},
           "description": "The sensor in base_link: [x, y, z], [x, y, z, roll, pitch, yaw], an object with those six, {translation, rotation_wxyz} or a 4x4 matrix"},
  "intensity_scale": {"type": ["number", "null"], "minimum": 1e-6, "maximum": 1e12, "default": 255,
                      "description": "The intensity of the brightest return, such as 1, 255 or 65535"}}})";

Pose mounting_pose(const Json& json) {
  const bool is_flat = json.is_array() && !json.empty() && !json[0].is_array();
  if (!is_flat || json.size() == 16) return parse_pose(json, "pose");
  if (json.size() != 3 && json.size() != 6) {
    fail<InputError>("pose must have 3, 6 or 4×4 numbers, not {}", json.size());
  }
  std::array<double, 6> n{};
  parse_numbers(json, "pose", std::span(n).first(json.size()));
  return Pose::from_angles({n[0], n[1], n[2]}, n[3], n[4], n[5]);
}

}  // namespace

std::string_view name_of(Reconstruction reconstruction) {
  constexpr std::string_view kNames[] = {"full", "partial", "none"};
  return kNames[static_cast<int>(reconstruction)];
}

std::string_view name_of(NeighbourMode mode) {
  return mode == NeighbourMode::kExact ? "exact" : "alias-first";
}

const Json& knob_schema() {
  static const Json schema = parse_json(kKnobs, "PTv3's schema");
  return schema;
}

Options parse_options(Json knobs) {
  for (const char* name : {"sweeps", "stream", "images", "calibration", "inputs"}) {
    if (!knobs.contains(name)) continue;
    if (knobs[name].is_null()) {
      knobs.erase(name);
      continue;
    }
    fail<InputError>("{} is not for PTv3, which reads one concatenated cloud and keeps no state",
                     name);
  }
  settle_fields(knobs, knob_schema());
  const auto rows = knobs["reconstruction"].get<std::string>();
  return {.run_detection = knobs["run_detection"].get<bool>(),
          .score_threshold = knobs["score_threshold"].get<float>(),
          .reconstruction = rows == "full"      ? Reconstruction::kFull
                            : rows == "partial" ? Reconstruction::kPartial
                                                : Reconstruction::kNone,
          .neighbour_mode = knobs["neighbour_mode"] == "exact" ? NeighbourMode::kExact
                                                               : NeighbourMode::kAliasFirst,
          .min_voxels = knobs["min_voxels"].get<int64_t>(),
          .pose = knobs.contains("pose") ? mounting_pose(knobs["pose"]) : Pose(),
          .intensity_scale = knobs["intensity_scale"].get<float>()};
}

Json to_json(const Options& options) {
  return {{"run_detection", options.run_detection},
          {"score_threshold", shortest_decimal(options.score_threshold)},
          {"reconstruction", name_of(options.reconstruction)},
          {"neighbour_mode", name_of(options.neighbour_mode)},
          {"min_voxels", options.min_voxels},
          {"pose", options.pose == Pose() ? Json() : pose_json(options.pose)},
          {"intensity_scale", shortest_decimal(options.intensity_scale)}};
}

}  // namespace tapetum::ptv3
