#include "models/ptv3/serving/service.h"

#include <utility>

#include "base/limits.h"
#include "base/stopwatch.h"
#include "media/base64.h"
#include "media/encode.h"
#include "models/common/request_fields.h"
#include "models/ptv3/input.h"

namespace tapetum::ptv3 {
namespace {

constexpr std::string_view kReplyKnobs = R"({
  "per_point": {"type": ["boolean", "null"], "default": true,
                "description": "False leaves out the five lists that have a row for each point"},
  "render_bev": {"type": ["boolean", "null"], "default": false,
                 "description": "Adds `bev_png`, the result from above"}})";

constexpr std::string_view kReply = R"({
  "type": "object",
  "required": ["model", "revision", "precision", "num_points", "class_names", "class_counts", "detections", "meta", "timing_ms"],
  "properties": {
    "model": {"type": "string"}, "revision": {"type": ["string", "null"]}, "precision": {"type": "string"},
    "num_points": {"type": "integer", "description": "The length of each list of points"},
    "class_names": {"type": "array", "items": {"type": "string"}},
    "palette": {"type": "array", "items": {"type": "array", "items": {"type": "integer"}}},
    "class_counts": {"type": "object", "additionalProperties": {"type": "integer"}},
    "label_ids": {"type": "array", "items": {"type": "integer"}, "description": "255 outside the crop"},
    "scores": {"type": "array", "items": {"type": ["number", "null"]}},
    "classification": {"type": "array", "items": {"type": "integer"},
                       "description": "Autoware's PointCloudClassification"},
    "entropy": {"type": "array", "items": {"type": ["number", "null"]}},
    "filter_keep": {"type": "array", "items": {"type": "boolean"}},
    "detections": {"type": ["array", "null"], "description": "In base_link, best first", "items": {
      "type": "object", "properties": {
        "label": {"type": "string"}, "label_id": {"type": "integer"}, "score": {"type": "number"},
        "center": {"type": "array", "items": {"type": "number"}},
        "size": {"type": "array", "items": {"type": "number"}, "description": "Length, width and height"},
        "yaw": {"type": "number"}, "velocity": {"type": "array", "items": {"type": ["number", "null"]}},
        "autoware_label": {"type": "string"}}}},
    "meta": {"type": "object", "description": "`rejected` says why a result is empty"},
    "bev_png": {"type": "string", "contentEncoding": "base64"},
    "timing_ms": {"type": "object", "additionalProperties": {"type": "number"}}}})";

ServiceOperation describe_predict() {
  ServiceOperation predict = {"predict", "A label for each point of a LiDAR cloud, and 3D boxes",
                              knob_schema(), parse_json(kReply, "PTv3's schema")};
  Json fields = {{"points", envelope_schema()}};
  fields["points"].update({{"type", Json::array({"object", "string"})},
                           {"contentEncoding", "base64"},
                           {"description", "A file that has a header may stand here by itself"}});
  fields.update(knob_schema()["properties"]);
  fields.update(parse_json(kReplyKnobs, "PTv3's schema"));
  predict.request["properties"] = fields;
  predict.request["required"] = Json::array({"points"});
  const std::string file = "FIELDS x y z intensity\nPOINTS 2\nDATA ascii\n5 0 0 20\n5 1 1 90\n";
  predict.request["examples"][0] = {{"points", {{"data", encode_base64(file)}}}, {"min_voxels", 0}};
  return predict;
}

/// What one call's stages hand on to each other.
struct Job {
  std::function<PointCloud()> read;
  Options options;
  PTv3::Frame frame;
  Result result;
  std::string picture;
};

class LidarService final : public Service {
 public:
  explicit LidarService(PTv3 model) : model_(std::move(model)) {}

  Json info() const override {
    const ModelIdentity& model = model_.identity();
    Json facts = {{"model", model.name},
                  {"revision", model.revision.empty() ? Json() : Json(model.revision)},
                  {"precision", name_of(model.precision)}};
    facts.update(model_.facts());
    return facts;
  }

  void warm_up(const Cancellation* cancellation) override { model_.warm_up(cancellation); }
  const std::vector<ServiceOperation>& operations() const override { return operations_; }

  Call begin(const ServiceOperation& operation, Json request) override {
    settle_fields(request, operation.request);
    const auto take = [&](const char* name) {
      Json value = std::move(request[name]);
      request.erase(name);
      return value;
    };
    const auto job = std::make_shared<Job>();
    Json envelope = take("points");
    if (!envelope.is_object()) envelope = Json::object({{"data", std::move(envelope)}});
    job->read = [file = open_envelope(std::move(envelope))] {
      return decode_cloud(file.bytes, "points", file.layout);
    };
    const bool per_point = take("per_point").get<bool>();
    const bool draws = take("render_bev").get<bool>();
    job->options = parse_options(std::move(request));
    std::vector<Stage> stages = stages_of(job);
    if (draws) {
      stages.push_back({"draw", Pace::kBulk, [job](const Cancellation*) {
                          job->picture = encode_image(render_bev(job->result), ImageFormat::kPng);
                        }});
    }
    return {std::move(stages), [job, per_point, draws] {
              Json reply = to_json(job->result, per_point);
              if (draws) reply["bev_png"] = encode_base64(job->picture);
              return reply;
            }};
  }

  std::vector<ArraySpec> inputs() const override {
    return {{"points", {-1, -1}}, {"cloud", {1}, ArraySpec::Kind::kFiles}};
  }

  std::vector<ArraySpec> outputs() const override {
    constexpr auto kNumbers = ArraySpec::Kind::kNumbers;
    return {{"label_ids", {-1}, kNumbers, DType::kUInt8},
            {"scores", {-1}},
            {"classification", {-1}, kNumbers, DType::kUInt8},
            {"entropy", {-1}},
            {"filter_keep", {-1}, kNumbers, DType::kBool},
            {"boxes", {-1, 7}},
            {"box_scores", {-1}},
            {"box_label_ids", {-1}, kNumbers, DType::kInt64},
            {"box_velocity", {-1, 2}}};
  }

  Call begin(Arrays arrays, Json parameters) override {
    if (arrays.size() != 1) fail<InputError>("give either points, as rows, or cloud, as a file");
    const auto job = std::make_shared<Job>();
    job->options = parse_options(std::move(parameters));
    job->read = [given = std::move(arrays.begin()->second)] {
      const Tensor* rows = std::get_if<Tensor>(&given);
      return rows != nullptr
                 ? cloud_from_rows(*rows)
                 : decode_cloud(std::get<std::vector<std::string>>(given).front(), "cloud");
    };
    return {.stages = stages_of(job), .output = [job](const std::string& name) -> Array {
              if (!job->result.detections) job->result.detections.emplace();
              for (const NamedTensor& array : to_arrays(job->result)) {
                if (array.name == name) return array.tensor;
              }
              fail<InputError>("there is no such output");
            }};
  }

 private:
  void prepare(Job& job, const Cancellation* cancellation) const {
    const Stopwatch watch;
    PointCloud cloud = std::exchange(job.read, {})();
    if (std::ssize(cloud.points) > kMostServedPoints) {
      fail<InputTooLarge>("the cloud has {} points, and a request may have {}", cloud.points.size(),
                          kMostServedPoints);
    }
    const double decode_ms = watch.elapsed_ms();
    job.options.cancellation = cancellation;
    job.frame = model_.prepare(std::move(cloud), job.options);
    job.frame.result.timing.decode = decode_ms;
  }

  std::vector<Stage> stages_of(const std::shared_ptr<Job>& job) const {
    return {
        {"preprocess", Pace::kBulk, [this, job](const Cancellation* stop) { prepare(*job, stop); }},
        {"forward", Pace::kExclusive, [this, job](const Cancellation* stop) {
           job->frame.cancellation = stop;
           job->result = model_.finish(std::move(job->frame));
         }}};
  }

  PTv3 model_;
  const std::vector<ServiceOperation> operations_ = {describe_predict()};
};

}  // namespace

std::unique_ptr<Service> make_service(PTv3 model) {
  return std::make_unique<LidarService>(std::move(model));
}

}  // namespace tapetum::ptv3
