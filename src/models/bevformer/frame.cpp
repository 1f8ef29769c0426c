#include "models/bevformer/frame.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "media/decode.h"
#include "models/bevformer/schemas.h"
#include "models/common/request_fields.h"

namespace tapetum::bevformer {
namespace {

namespace fs = std::filesystem;

/// Far past any vehicle's, and far from overflowing the network.
constexpr double kLargestDynamics = 1e6;
/// In metres: past any map's coordinates.
constexpr double kFarthestPlace = 1e9;

/// Takes an entry's image out, under whichever name it has, and leaves an object.
Json take_data(Json& entry, const std::string& field) {
  if (!entry.is_object()) return std::exchange(entry, Json::object());
  Json data;
  for (const char* key : {"data", "path", "image"}) {
    const auto found = entry.find(key);
    if (found == entry.end()) continue;
    if (!data.is_null() && !found->is_null()) fail<InputError>("{} has two images", field);
    if (data.is_null()) data = std::move(*found);
    entry.erase(found);
  }
  if (data.is_null()) fail<InputError>("{} has no image", field);
  return data;
}

/// Each camera's entry, moved out of `images`.
PerCamera<Json> take_entries(Json& images) {
  const PerCamera<const Json*> found = entries_by_camera(images, "images");
  std::vector<std::string> missing;
  PerCamera<Json> entries;
  for (int camera = 0; camera < kCameras; ++camera) {
    if (found[camera] == nullptr) missing.emplace_back(kCameraNames[camera]);
    for (Json& entry : images) {
      if (&entry == found[camera]) entries[camera] = std::move(entry);
    }
  }
  if (!missing.empty()) fail<InputError>("images lacks {}; all six are needed", join(missing));
  return entries;
}

StreamStep parse_stream(Json stream) {
  settle_part(stream, schema_of("stream"), "stream");
  const Json& id = stream["id"];
  StreamStep step{id.is_string() ? id.get<std::string>() : dump_json(id), stream["reset"]};
  if (step.id.size() > kLongestStreamId) {
    fail<InputError>("stream.id is longer than {} bytes", kLongestStreamId);
  }
  if (stream.contains("timestamp_s")) {
    step.timestamp_s = stream["timestamp_s"].get<double>();
    if (!std::isfinite(*step.timestamp_s)) fail<InputError>("stream.timestamp_s is not finite");
  }
  if (stream.contains("T_world_from_ego")) {
    step.world_from_ego = parse_pose(stream["T_world_from_ego"], "stream.T_world_from_ego");
    const auto [x, y, z] = step.world_from_ego.translation;
    if (!(std::hypot(x, y, z) <= kFarthestPlace)) {
      fail<InputError>("stream.T_world_from_ego is too far from the origin; its unit is the metre");
    }
  }
  return step;
}

Dynamics parse_dynamics(Json ego) {
  settle_part(ego, schema_of("ego"), "ego");
  const auto read = [&](const char* key) {
    Vector3 vector{};
    if (ego.contains(key)) parse_numbers(ego[key], fmt::format("ego.{}", key), vector);
    if (std::hypot(vector[0], vector[1], vector[2]) > kLargestDynamics) {
      fail<InputError>("ego.{} is too large; its units are metres, radians and seconds", key);
    }
    return vector;
  };
  return {read("accel"), read("rotation_rate"), read("velocity")};
}

template <class Read>
auto naming_file(const fs::path& manifest, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    fail<InputError>("{}: {}", quote(manifest.native()), error.what());
  }
}

}  // namespace

Frame parse_frame(Json request, ImageFinder find_image) {
  settle_fields(request, schema_of("request"));
  Frame frame;
  PerCamera<Json> entries = take_entries(request["images"]);
  PerCamera<const Json*> settled{};
  for (int camera = 0; camera < kCameras; ++camera) {
    const std::string field = fmt::format("images.{}", kCameraNames[camera]);
    const Json data = take_data(entries[camera], field);
    settle_part(entries[camera], schema_of("image"), field);
    settled[camera] = &entries[camera];
    const CameraImage& image = frame.images[camera] = find_image(data, field);
    if (image.pixels && image.pixels->channels != 3) fail<InputError>("{} must be RGB", field);
    frame.image_sizes[camera] =
        image.pixels ? image.pixels->size() : probe_image(image.file, field).upright_size();
  }
  frame.rig = parse_rig(std::move(request["calibration"]), settled, frame.image_sizes);
  if (request.contains("stream")) frame.stream = parse_stream(std::move(request["stream"]));
  frame.dynamics = parse_dynamics(std::move(request["ego"]));
  frame.layout = static_cast<CanBusLayout>(
      std::ranges::find(kCanBusLayouts, request["can_bus_layout"].get<std::string>()) -
      kCanBusLayouts.begin());
  frame.boxes = {request["score_threshold"], request["max_num"], request["physical_boxes"],
                 request["output_frame"] == std::string(kBaseFrame), request["return_raw"]};
  return frame;
}

Frame parse_frame(Json request, std::span<const CameraImage> images) {
  return parse_frame(std::move(request), [&](const Json& place, const std::string& field) {
    if (!place.is_number_integer() || place.get<size_t>() >= images.size()) {
      fail<InputError>("{} has no image", field);
    }
    return images[place.get<size_t>()];
  });
}

Json read_sample(const fs::path& manifest) {
  Json request = read_json_file(manifest, kMostSettingsBytes);
  naming_file(manifest, [&] {
    Json checked = request;
    settle_fields(checked, schema_of("request"));
    PerCamera<Json> entries = take_entries(checked["images"]);
    request["images"] = Json::array();
    for (int camera = 0; camera < kCameras; ++camera) {
      const std::string field = fmt::format("images.{}", kCameraNames[camera]);
      const Json path = take_data(entries[camera], field);
      if (!path.is_string()) fail<InputError>("{} must be the path of an image", field);
      const fs::path full = fs::absolute(manifest).parent_path() / path.get<std::string>();
      Json entry = {{"camera", kCameraNames[camera]}, {"path", full.native()}};
      entry.update(entries[camera]);
      request["images"].push_back(std::move(entry));
    }
  });
  return request;
}

Frame load_frame(const fs::path& manifest, const Json& overrides) {
  Json request = read_sample(manifest);
  request.update(overrides);
  return naming_file(manifest, [&] {
    return parse_frame(std::move(request), [](const Json& path, const std::string& /*field*/) {
      return CameraImage{read_file(path.get<std::string>(), kMostImageFileBytes)};
    });
  });
}

}  // namespace tapetum::bevformer
