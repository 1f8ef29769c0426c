#include "models/bevformer/service.h"

#include "base/text.h"
#include "media/base64.h"
#include "media/encode.h"
#include "models/bevformer/drawing.h"
#include "models/bevformer/schemas.h"
#include "models/common/request_fields.h"

namespace tapetum::bevformer {
namespace {

constexpr const char* kPicturesField = "return_pictures";
constexpr int kPictureWidth = 960;

ServiceOperation describe_predict() {
  Json request = schema_of("request");
  request["properties"][kPicturesField] = {{"type", Json::array({"boolean", "null"})},
                                           {"default", false},
                                           {"description", "Adds `pictures` with the boxes drawn"}};
  return {"predict", "3D boxes from six cameras", request, schema_of("reply")};
}

Json encode_pictures(const Detections& result) {
  Json pictures = {
      {"bev", encode_base64(encode_image(draw_birds_eye(result.objects), ImageFormat::kPng))}};
  for (int camera = 0; camera < kCameras; ++camera) {
    const Image picture =
        draw_camera(result.frame, camera, result.objects, {kPictureWidth, kPictureWidth * 9 / 16});
    pictures[kCameraNames[camera]] = encode_base64(encode_image(picture, ImageFormat::kJpeg));
  }
  return pictures;
}

Array array_of(const Detections& result, const std::string& name) {
  const int64_t count = std::ssize(result.objects);
  std::vector<float> numbers;
  std::vector<std::string> labels;
  for (const Detection& object : result.objects) {
    const auto [box, velocity] = report_box(object, result.frame);
    if (name == "boxes") numbers.insert(numbers.end(), box.begin(), box.end());
    if (name == "velocities") numbers.insert(numbers.end(), velocity.begin(), velocity.end());
    if (name == "scores") numbers.push_back(object.score);
    if (name == "label_ids") numbers.push_back(object.label_id);
    if (name == "labels") labels.emplace_back(kClasses[object.label_id].label);
  }
  if (name == "labels") return labels;
  if (name == "scores") return Tensor::vector(numbers);
  if (name == "label_ids") return Tensor::vector(numbers).cast(DType::kInt64);
  return Tensor::from({count, name == "boxes" ? 7 : 2}, numbers);
}

class SurroundService final : public Service {
 public:
  SurroundService(std::unique_ptr<Detector> detector, const ServiceOptions& options)
      : detector_(std::move(detector)), most_pixels_(options.most_pixels) {}

  Json info() const override {
    const ModelIdentity& model = detector_->networks().identity();
    Json facts = {{"model", model.name},
                  {"revision", model.revision.empty() ? Json() : Json(model.revision)},
                  {"precision", name_of(model.precision)}};
    facts.update(detector_->facts());
    return facts;
  }

  void warm_up(const Cancellation* cancellation) override { detector_->warm_up(cancellation); }

  const std::vector<ServiceOperation>& operations() const override { return operations_; }

  Call begin(const ServiceOperation& operation, Json request) override {
    auto ticket = detector_->arrive();
    settle_fields(request, operation.request);
    const bool draws = request[kPicturesField];
    request.erase(kPicturesField);
    Frame frame = parse_frame(std::move(request), [](const Json& data, const std::string& field) {
      return CameraImage{file_bytes(data, field)};
    });
    return call_for(ticket, std::move(frame), draws);
  }

  std::vector<ArraySpec> inputs() const override {
    std::vector<ArraySpec> specs;
    specs.reserve(kCameraNames.size());
    for (const std::string_view name : kCameraNames) {
      specs.push_back({std::string(name), {1}, ArraySpec::Kind::kFiles});
    }
    // The protocol's parameters cannot be objects, so these come as JSON text.
    for (const char* name : {"calibration", "stream", "ego"}) {
      specs.push_back({name, {1}, ArraySpec::Kind::kText});
    }
    return specs;
  }

  std::vector<ArraySpec> outputs() const override {
    return {{"boxes", {-1, 7}},
            {"scores", {-1}},
            {"label_ids", {-1}, ArraySpec::Kind::kNumbers, DType::kInt64},
            {"labels", {-1}, ArraySpec::Kind::kText},
            {"velocities", {-1, 2}}};
  }

  Call begin(Arrays arrays, Json parameters) override {
    auto ticket = detector_->arrive();
    std::vector<CameraImage> images;
    parameters["images"] = Json::object();
    for (auto& [name, array] : arrays) {
      std::string& text = std::get<std::vector<std::string>>(array).front();
      if (std::ranges::count(kCameraNames, name) == 0) {
        parameters[name] = parse_json(text, name);
      } else {
        parameters["images"][name] = images.size();
        images.push_back({std::move(text)});
      }
    }
    return call_for(ticket, parse_frame(std::move(parameters), images), false);
  }

 private:
  struct Work {
    Detections result;
    Json pictures;
  };

  Call call_for(const std::shared_ptr<Detector::Ticket>& ticket, Frame frame, bool draws) {
    int64_t pixels = 0;
    for (const Size size : frame.image_sizes) pixels += int64_t{size.width} * size.height;
    if (pixels > most_pixels_) {
      fail<InputTooLarge>("images have {} megapixels together, past this server's limit of {}",
                          pixels / 1'000'000, most_pixels_ / 1'000'000);
    }
    detector_->submit(*ticket, std::move(frame));
    // Only the stages hold the ticket, so a call that is refused or abandoned gives up its place.
    const auto work = std::make_shared<Work>();
    std::vector<Stage> stages = {
        {"decode", Pace::kBulk,
         [this, ticket](const Cancellation*) { detector_->prepare(*ticket); }},
        {"detect", Pace::kExclusive, [this, ticket, work](const Cancellation* stop) {
           work->result = detector_->finish(*ticket, stop);
         }}};
    if (draws) {
      stages.push_back({"draw", Pace::kBulk, [work](const Cancellation*) {
                          work->pictures = encode_pictures(work->result);
                        }});
    }
    const auto reply = [work] {
      Json body = to_json(work->result);
      if (!work->pictures.is_null()) body["pictures"] = work->pictures;
      return body;
    };
    return {std::move(stages), reply,
            [work](const std::string& name) { return array_of(work->result, name); }};
  }

  std::unique_ptr<Detector> detector_;
  int64_t most_pixels_;
  const std::vector<ServiceOperation> operations_ = {describe_predict()};
};

}  // namespace

std::unique_ptr<Service> make_service(std::unique_ptr<Detector> detector,
                                      const ServiceOptions& options) {
  return std::make_unique<SurroundService>(std::move(detector), options);
}

}  // namespace tapetum::bevformer
