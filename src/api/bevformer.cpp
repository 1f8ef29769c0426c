#include <nlohmann/json.hpp>

#include "api/access.h"
#include "facade/ready_bevformer.h"
#include "media/decode.h"
#include "models/bevformer/drawing.h"

namespace tapetum::v1 {
namespace {

template <class T>
Json json_or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// Goes through the request's JSON form, so that every caller gets the same checks.
bevformer::Frame engine_frame(const Sample& sample) {
  const auto& [preset, frame_id, lidar, scale_intrinsics] = sample.calibration;
  Json request = {{"images", Json::array()},
                  {"calibration",
                   {{"preset", preset.empty() ? Json() : Json(preset)},
                    {"frame_id", frame_id},
                    {"T_ref_from_lidar", json_or_null(lidar)},
                    {"scale_intrinsics", scale_intrinsics}}},
                  {"ego",
                   {{"accel", sample.ego.accel},
                    {"rotation_rate", sample.ego.rotation_rate},
                    {"velocity", sample.ego.velocity}}},
                  {"score_threshold", sample.score_threshold},
                  {"max_num", sample.max_num},
                  {"physical_boxes", sample.physical_boxes},
                  {"output_frame", sample.output_frame},
                  {"can_bus_layout", sample.can_bus_layout},
                  {"return_raw", sample.return_raw}};
  if (const auto& stream = sample.stream) {
    request["stream"] = {{"id", stream->id},
                         {"reset", stream->reset},
                         {"timestamp_s", json_or_null(stream->timestamp_s)},
                         {"T_world_from_ego", stream->T_world_from_ego}};
  }
  std::vector<bevformer::CameraImage> images;
  for (const auto& [camera, image, intrinsics, pose] : sample.images) {
    request["images"].push_back({{"camera", camera},
                                 {"data", images.size()},
                                 {"intrinsics", json_or_null(intrinsics)},
                                 {"T_ref_from_camera", json_or_null(pose)}});
    images.push_back({.pixels = {std::make_shared<const Image>(image), &Access::open(image)}});
  }
  return bevformer::parse_frame(std::move(request), images);
}

Transform public_transform(const Pose& pose) {
  Transform matrix{};
  parse_numbers(pose_json(pose), "a pose", matrix, 4);
  return matrix;
}

}  // namespace

Sample load_sample(const std::filesystem::path& manifest) try {
  const bevformer::Frame frame = bevformer::load_frame(manifest, Json::object());
  const auto& [images, sizes, rig, stream, dynamics, layout, boxes] = frame;
  Sample sample = {
      .calibration = {"", std::string(rig.frame_id()), public_transform(rig.base_from_lidar),
                      rig.scale_intrinsics},
      .ego = {dynamics.acceleration, dynamics.rotation_rate, dynamics.velocity},
      .score_threshold = boxes.score_threshold,
      .max_num = boxes.max_num,
      .physical_boxes = boxes.physical,
      .output_frame = std::string(bevformer::frame_id(frame)),
      .can_bus_layout = std::string(bevformer::kCanBusLayouts[static_cast<int>(layout)]),
      .return_raw = boxes.return_raw};
  if (stream) {
    sample.stream = {stream->id, stream->reset, stream->timestamp_s,
                     public_transform(stream->world_from_ego)};
  }
  for (int index = 0; index < bevformer::kCameras; ++index) {
    const std::string name(bevformer::kCameraNames[index]);
    const bevformer::Camera& camera = rig.cameras[index];
    std::array<double, 9> intrinsics{};
    const Size size = rig.scale_intrinsics ? sizes[index] : camera.size;
    parse_numbers(rig.projection(index, size).intrinsics, name, intrinsics, 3);
    sample.images.push_back({name, Access::publish(decode_image(images[index].file, name)),
                             intrinsics, public_transform(camera.ref_from_camera)});
  }
  return sample;
} catch (...) {
  rethrow_publicly();
}

bool BEVDetections::fresh() const try {
  return Access::hidden<bevformer::Detections>(result_).fresh;
} catch (...) {
  rethrow_publicly();
}

Image BEVDetections::plot(std::string_view kind) const try {
  const auto& result = Access::hidden<bevformer::Detections>(result_);
  return Access::publish(draw(bevformer::parse_view("kind", kind), result.frame, result.objects));
} catch (...) {
  rethrow_publicly();
}

std::string BEVDetections::to_json() const try {
  return dump_json(bevformer::to_json(Access::hidden<bevformer::Detections>(result_)));
} catch (...) {
  rethrow_publicly();
}

BEVFormer BEVFormer::from_pretrained(const std::string& model_id, const LoadOptions& options,
                                     const StreamLimits& limits) try {
  BEVFormer model;
  Access::adopt(model, std::make_shared<ReadyBevFormer>(request_for(model_id, options),
                                                        limits.max_gap_s, limits.max_streams));
  if (options.warmup) model.warmup(options.cancellation);
  return model;
} catch (...) {
  rethrow_publicly();
}

BEVDetections BEVFormer::operator()(const Sample& sample, const Cancellation& cancellation) const
    try {
  const auto ready = std::dynamic_pointer_cast<ReadyBevFormer>(Access::open(*this));
  if (!ready) throw InputError("this BEVFormer has been given another kind of model");
  const auto result = std::make_shared<const bevformer::Detections>(
      ready->detector().detect(engine_frame(sample), Access::open(cancellation)));
  BEVDetections published;
  published.result_ = result;
  for (const bevformer::Detection& object : result->objects) {
    const auto [box, velocity] = report_box(object, result->frame);
    const auto [name, label] = bevformer::kClasses[object.label_id];
    published.detections_.push_back({std::string(label),
                                     object.label_id,
                                     std::string(name),
                                     object.score,
                                     {box[0], box[1], box[2]},
                                     {box[3], box[4], box[5]},
                                     box[6],
                                     velocity});
  }
  return published;
} catch (...) {
  rethrow_publicly();
}

}  // namespace tapetum::v1
