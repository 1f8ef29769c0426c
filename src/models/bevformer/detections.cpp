#include "models/bevformer/detections.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>
#include <numeric>

#include "models/common/decimal.h"

namespace tapetum::bevformer {

std::vector<Detection> choose_objects(const Tensor& logits, const Tensor& codes,
                                      const BoxOptions& options) {
  for (const Tensor* output : {&logits, &codes}) {
    if (!std::ranges::all_of(output->values<float>(), [](float x) { return std::isfinite(x); })) {
      fail<InferenceError>("the network gave NaN or infinity; check its weights and the ego poses");
    }
  }
  const float* const logit = logits.data<float>();
  std::vector<int64_t> order(logits.count());
  std::iota(order.begin(), order.end(), 0);
  const int64_t most = std::min(options.max_num, logits.count());
  std::partial_sort(order.begin(), order.begin() + most, order.end(), [&](int64_t a, int64_t b) {
    return logit[a] != logit[b] ? logit[a] > logit[b] : a < b;
  });

  std::vector<Detection> objects;
  for (const int64_t index : std::span(order).first(most)) {
    const float score = 1 / (1 + std::exp(-logit[index]));
    if (score <= static_cast<float>(options.score_threshold)) break;
    const int64_t query = index / kClassCount;
    const float* const code = codes.data<float>() + query * kBoxCodes;
    const float rot = std::atan2(code[kSin], code[kCos]);
    const Cuboid box = {
        {code[kX], code[kY], code[kZ]},
        {std::exp(code[kLogLength]), std::exp(code[kLogWidth]), std::exp(code[kLogHeight])},
        -rot - std::numbers::pi / 2};
    objects.push_back(
        {box, static_cast<int>(index % kClassCount), score, {code[kVx], code[kVy], 0}, rot, query});
  }
  return objects;
}

ReportedBox report_box(const Detection& object, const Frame& frame) {
  Cuboid box = object.box;
  Vector3 velocity = object.velocity;
  if (!frame.boxes.physical) {
    // The same solid, described from its side: the node's yaw is π - rot.
    std::swap(box.size[0], box.size[1]);
    box.yaw += 1.5 * std::numbers::pi;
  }
  if (frame.boxes.in_base_link) {
    box = box.moved(frame.rig.base_from_lidar);
    velocity = multiply(frame.rig.base_from_lidar.rotation, velocity);
  }
  ReportedBox reported{};
  std::ranges::copy(box.centre, reported.box.begin());
  std::ranges::copy(box.size, reported.box.begin() + 3);
  reported.box[6] = box.yaw;
  std::copy_n(velocity.begin(), 2, reported.velocity.begin());
  return reported;
}

std::string_view frame_id(const Frame& frame) {
  return frame.boxes.in_base_link ? kBaseFrame : kLidarFrame;
}

Json class_names() {
  Json names = Json::array();
  for (const ObjectClass& kind : kClasses) names.push_back(kind.name);
  return names;
}

Json to_json(const Detections& detections) {
  const auto& [model, frame, fresh, objects, logits, codes, timing, warnings] = detections;
  Json boxes = Json::array();
  std::vector<double> angles;
  std::vector<int64_t> queries;
  for (const Detection& object : objects) {
    const auto [box, velocity] = report_box(object, frame);
    boxes.push_back({{"label", kClasses[object.label_id].label},
                     {"label_id", object.label_id},
                     {"class_name", kClasses[object.label_id].name},
                     {"score", shortest_decimal(object.score)},
                     {"center", shortest_decimals(std::span(box).first(3))},
                     {"size", shortest_decimals(std::span(box).subspan(3, 3))},
                     {"yaw", shortest_decimal(box[6])},
                     {"velocity", shortest_decimals(velocity)}});
    angles.push_back(shortest_decimal(object.rot));
    queries.push_back(object.query);
  }
  const auto ms = [](double time) { return std::round(time * 100) / 100; };
  Json body = {{"model", model.name},
               {"revision", model.revision.empty() ? Json() : Json(model.revision)},
               {"precision", name_of(model.precision)},
               {"frame_id", frame_id(frame)},
               {"num_detections", objects.size()},
               {"detections", std::move(boxes)},
               {"meta",
                {{"class_names", class_names()},
                 {"box_convention", frame.boxes.physical ? "physical" : "node"},
                 {"rot", angles},
                 {"query", queries},
                 {"stream",
                  {{"id", frame.stream ? Json(frame.stream->id) : Json()},
                   {"fresh", fresh},
                   {"use_prev_bev", fresh ? 0 : 1}}},
                 {"warnings", warnings}}},
               {"timing_ms",
                {{"preprocess", ms(timing.preprocess)},
                 {"device", ms(timing.device)},
                 {"device_run", ms(timing.device_run)},
                 {"postprocess", ms(timing.postprocess)},
                 {"total", ms(timing.preprocess + timing.device + timing.postprocess)}}}};
  if (!frame.boxes.return_raw) return body;
  for (int64_t query = 0; query < logits.dim(0); ++query) {
    body["raw"]["logits"].push_back(
        shortest_decimals(logits.rows(query, query + 1).values<float>()));
    body["raw"]["boxes"].push_back(shortest_decimals(codes.rows(query, query + 1).values<float>()));
  }
  return body;
}

}  // namespace tapetum::bevformer
