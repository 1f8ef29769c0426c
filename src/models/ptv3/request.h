#pragma once

#include <string_view>

#include "base/cancellation.h"
#include "base/json.h"
#include "media/space/pose.h"

namespace tapetum::ptv3 {

/// Which points get a row: all, those inside the crop, or the first of each voxel.
enum class Reconstruction { kFull, kPartial, kNone };
/// Whether voxels above a stage's grid pose as others, as they do in Autoware's engine.
enum class NeighbourMode { kAliasFirst, kExact };

std::string_view name_of(Reconstruction reconstruction);
std::string_view name_of(NeighbourMode mode);

/// The knobs of one call. The defaults are those of Autoware's node.
struct Options {
  bool run_detection = true;
  float score_threshold = 0.1F;
  Reconstruction reconstruction = Reconstruction::kFull;
  NeighbourMode neighbour_mode = NeighbourMode::kAliasFirst;
  int64_t min_voxels = 16'000;
  /// Where the sensor is mounted: base_link from the cloud's frame.
  Pose pose;
  /// The intensity of the brightest return.
  float intensity_scale = 255;
  const Cancellation* cancellation = nullptr;
};

/// A JSON Schema with a property for each knob.
const Json& knob_schema();
/// Every interface spells its knobs as a JSON object, so all share these checks. Throws InputError,
/// naming the knob.
Options parse_options(Json knobs);
/// The knobs, as parse_options takes them.
Json to_json(const Options& options);

}  // namespace tapetum::ptv3
