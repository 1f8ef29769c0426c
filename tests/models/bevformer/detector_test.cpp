#include "models/bevformer/detector.h"

#include <future>
#include <nlohmann/json.hpp>
#include <numbers>

#include "media/encode.h"
#include "miniature.h"
#include "models/bevformer/drawing.h"
#include "models/bevformer/family.h"
#include "models/bevformer/review.h"
#include "models/common/service.h"
#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum::bevformer {
namespace {

using test::Fails;
using testing::Contains;
using testing::HasSubstr;

/// Frame `index` of a drive round a bend, whose images are places in `noise_images`.
Json request_at(int index, const std::string& stream = "a") {
  Json request = {{"calibration", {{"preset", kSyntheticRig}}}, {"score_threshold", 0}};
  for (int camera = 0; camera < kCameras; ++camera) {
    request["images"].push_back({{"camera", kCameraNames[camera]}, {"data", camera}});
  }
  request["stream"] = {
      {"id", stream},
      {"timestamp_s", index / 2.0},
      {"T_world_from_ego", pose_json(Pose::from_angles({5.0 * index, 0, 0}, 0, 0, 0.2 * index))}};
  return request;
}

std::vector<CameraImage> noise_images(uint32_t state = 1) {
  std::vector<CameraImage> images;
  for (int camera = 0; camera < kCameras; ++camera) {
    Image image = Image::blank({64, 36});
    for (uint8_t& pixel : image.pixels) pixel = (state = state * 1664525 + 1013904223) >> 24;
    images.push_back({encode_image(image, ImageFormat::kPng)});
  }
  return images;
}

Frame frame_from(const Json& request) { return parse_frame(request, noise_images()); }
std::vector<float> raw(const Detections& result) { return result.logits.to_vector<float>(); }

/// With every camera spelled out, as the preset has it.
Json spelled_request() {
  Json request = request_at(0);
  const Rig rig = frame_from(request).rig;
  request["calibration"] = Json::object();
  for (int camera = 0; camera < kCameras; ++camera) {
    const auto& [intrinsics, size, pose] = rig.cameras[camera];
    request["calibration"]["cameras"][kCameraNames[camera]] = {
        {"intrinsics", intrinsics},
        {"width", size.width},
        {"height", size.height},
        {"T_ref_from_camera", pose_json(pose)}};
  }
  return request;
}

class Surround : public testing::Test {
 protected:
  Surround() { test::write_miniature_bevformer(folder.path()); }

  ModelSource source() const {
    return {{.model = folder.path(), .session = {.precision = Precision::kFp32}}, ""};
  }

  std::unique_ptr<Detector> detector(const StreamLimits& limits = {}) {
    ModelSource files = source();
    if (!networks) networks = Detector::load(files);
    return std::make_unique<Detector>(networks, limits);
  }

  /// Frames 0, 1, ... of one stream, alone.
  std::vector<std::vector<float>> drive(int frames, int step = 1) {
    const auto alone = detector();
    std::vector<std::vector<float>> outputs(frames);
    for (int i = 0; i < frames; ++i) {
      outputs[i] = raw(alone->detect(frame_from(request_at(i * step))));
    }
    return outputs;
  }

  test::TempFolder folder;
  std::shared_ptr<const Networks> networks;
};

TEST_F(Surround, InterleavedStreamsGiveWhatEachGivesAlone) {
  const auto slow = drive(3);
  const auto fast = drive(3, 2);
  const auto shared = detector();
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(raw(shared->detect(frame_from(request_at(i, "slow")))), slow[i]);
    EXPECT_EQ(raw(shared->detect(frame_from(request_at(2 * i, "fast")))), fast[i]);
  }
  EXPECT_NE(slow[2], fast[1]) << "the same frame, after another history";
}

TEST_F(Surround, StartsAfreshOnResetGapsAndEviction) {
  const auto model = detector({.max_gap_s = 2, .max_streams = 2});
  const auto is_fresh = [&](const Json& request) {
    return model->detect(frame_from(request)).fresh;
  };
  EXPECT_TRUE(is_fresh(request_at(0)));
  EXPECT_FALSE(is_fresh(request_at(4)));
  EXPECT_TRUE(is_fresh(request_at(9)));
  EXPECT_TRUE(is_fresh(request_at(0))) << "a replay";
  Json reset = request_at(1);
  reset["stream"]["reset"] = true;
  EXPECT_EQ(raw(model->detect(frame_from(reset))), raw(detector()->detect(frame_from(reset))));

  Json lone = request_at(0);
  lone.erase("stream");
  EXPECT_TRUE(is_fresh(request_at(0, "b")));
  EXPECT_TRUE(is_fresh(lone) && is_fresh(lone));
  EXPECT_FALSE(is_fresh(request_at(2)));
  EXPECT_TRUE(is_fresh(request_at(0, "c")));
  EXPECT_FALSE(is_fresh(request_at(3)));
  EXPECT_TRUE(is_fresh(request_at(1, "b")));
}

TEST_F(Surround, AFailedFrameLeavesTheHistory) {
  const auto model = detector();
  model->detect(frame_from(request_at(0)));
  model->detect(frame_from(request_at(1)));
  EXPECT_THAT([&] { model->detect(frame_from(request_at(0))); }, Fails<InputError>("backwards"));

  Frame damaged = frame_from(request_at(2));
  damaged.stream->reset = true;
  damaged.images[3].file.resize(100);
  EXPECT_THAT([&] { model->detect(damaged); }, Fails<InputError>("images.CAM_BACK"));
  Frame absurd = frame_from(request_at(2));
  absurd.stream->world_from_ego.translation[0] = 1e300;
  EXPECT_THAT([&] { model->detect(absurd); }, Fails<InferenceError>("NaN"));
  Cancellation stop;
  stop.request();
  EXPECT_THROW(model->detect(frame_from(request_at(2)), &stop), Cancelled);
  EXPECT_EQ(raw(model->detect(frame_from(request_at(2)))), drive(3)[2]);
}

TEST_F(Surround, FramesRunInTheOrderOfArrival) {
  constexpr int kFrames = 5;
  const auto expected = drive(kFrames);
  const auto model = detector();
  auto abandoned = model->arrive();
  std::vector<std::shared_ptr<Detector::Ticket>> tickets(kFrames);
  for (auto& ticket : tickets) ticket = model->arrive();
  std::vector<std::future<Detections>> results(kFrames);
  for (int i = kFrames - 1; i > 0; --i) {
    results[i] = std::async(std::launch::async, [&, i] {
      model->submit(*tickets[i], frame_from(request_at(i)));
      return model->finish(*tickets[i], nullptr);
    });
  }
  abandoned.reset();
  // Nobody finishes the first frame until all the others are done.
  model->submit(*tickets[0], frame_from(request_at(0)));
  for (int i = 1; i < kFrames; ++i) EXPECT_EQ(raw(results[i].get()), expected[i]);
  EXPECT_EQ(raw(model->finish(*tickets[0], nullptr)), expected[0]);
}

TEST_F(Surround, EverySpellingOfARigIsTheSameRig) {
  const auto model = detector();
  const std::vector<float> expected = drive(1)[0];
  Json request = spelled_request();
  request["stream"]["reset"] = true;
  std::reverse(request["images"].begin(), request["images"].end());
  EXPECT_EQ(raw(model->detect(frame_from(request))), expected);

  request["calibration"] = Json(request["calibration"]["cameras"]);
  EXPECT_EQ(raw(model->detect(frame_from(request))), expected);

  for (Json& image : request["images"]) {
    image.update(request["calibration"][image["camera"].get<std::string>()]);
    const Pose pose = parse_pose(image["T_ref_from_camera"], "T");
    image["T_ref_from_camera"] = pose_json(usual_base_from_lidar().inverse() * pose);
  }
  request["calibration"] = {{"frame_id", "LIDAR_TOP"}};
  EXPECT_EQ(raw(model->detect(frame_from(request))), expected);
}

TEST_F(Surround, AllCamerasMaySeeTheSameCells) {
  Json request = spelled_request();
  Json& cameras = request["calibration"]["cameras"];
  for (Json& camera : cameras) camera = Json(cameras["CAM_FRONT"]);
  const Frame frame = frame_from(request);
  const Config config;
  EXPECT_EQ(find_visibility(frame.rig.network_projections(config), config).cameras.dim(1), 6);
  const Detections found = detector()->detect(frame);
  EXPECT_EQ(found.objects.size(), 100);
  EXPECT_EQ(to_json(found)["meta"]["warnings"].size(), 5) << "five cameras look the wrong way";
}

TEST_F(Surround, AnswersAServerInJsonAndInArrays) {
  ModelSource files = source();
  const auto service = family().serve(files, {.most_pixels = 1'000'000});
  const auto run = [](const Call& call) {
    for (const Stage& stage : call.stages) stage.run(nullptr);
    return call;
  };
  Json request = request_at(0);
  Arrays arrays = {{"calibration", std::vector{dump_json(request["calibration"])}}};
  const std::vector<CameraImage> images = noise_images();
  for (int camera = 0; camera < kCameras; ++camera) {
    const std::string& file = images[camera].file;
    request["images"][camera]["data"] = Json::binary({file.begin(), file.end()});
    arrays[std::string(kCameraNames[camera])] = std::vector{file};
  }
  const Json reply = run(service->begin(service->operations()[0], request)).reply();
  EXPECT_EQ(reply["detections"],
            to_json(detector()->detect(frame_from(request_at(0))))["detections"]);
  const Call call = run(service->begin(arrays, {{"max_num", 3}}));
  const Tensor boxes = std::get<Tensor>(call.output("boxes"));
  EXPECT_EQ(boxes.shape(), (Shape{3, 7}));
  EXPECT_EQ(boxes.data<float>()[13], reply["detections"][1]["yaw"].get<float>());

  request["images"][0] = {{"camera", "CAM_FRONT"}, {"path", "examples/cat.jpg"}};
  EXPECT_THAT([&] { service->begin(service->operations()[0], request); },
              Fails<InputError>("not its path"));
}

TEST(SurroundFrame, NamesWhatIsWrong) {
  const std::string camera = "/calibration/cameras/CAM_BACK";
  const std::tuple<std::string, Json, std::string> cases[] = {
      {"/images/1/camera", "CAM_FRONT", "CAM_FRONT more than once"},
      {"/images/1/camera", "front", "'front' is not a camera"},
      {"/images", Json{{"CAM_FRONT", 0}}, "lacks CAM_FRONT_RIGHT, CAM_FRONT_LEFT"},
      {"/images/2/data", Json(), "CAM_FRONT_LEFT has no image"},
      {camera + "/intrinsics/0/0", 0, "CAM_BACK.intrinsics is singular"},
      {camera + "/intrinsics/0/0", NAN, "not a finite number"},
      {camera + "/intrinsics", Json(), "CAM_BACK has no intrinsics"},
      {camera + "/T_ref_from_camera/0", Json{0, 0, 0, 0}, "T_ref_from_camera is singular"},
      {camera + "/distortion", 1, "unknown field 'distortion'"},
      {"/calibration/frame_id", "map", "frame_id must be one of"},
      {"/stream/T_world_from_ego/0/3", INFINITY, "stream.T_world_from_ego holds NaN or infinity"},
      {"/stream/T_world_from_ego/0/3", 1e300, "too far"},
      {"/ego/accel", Json{1, 2}, "ego.accel must be a list of 3"},
      {"/max_num", 9001, "max_num must be"},
      {"/score_threshold", -0.1, "score_threshold must be"}};
  for (const auto& [place, value, words] : cases) {
    Json request = spelled_request();
    request[Json::json_pointer(place)] = value;
    EXPECT_THAT([&] { frame_from(request); }, Fails<InputError>(words)) << place;
  }
}

TEST(SurroundFrame, WarnsOfTheUsualMistakes) {
  const Frame good = frame_from(spelled_request());
  EXPECT_THAT(calibration_warnings(good, {}), testing::IsEmpty());
  const auto expect = [&](const char* words, const auto& spoil) {
    Frame frame = good;
    spoil(frame.rig.cameras[0]);
    EXPECT_THAT(calibration_warnings(frame, {}), testing::ElementsAre(HasSubstr(words)));
    for (int camera = 1; camera < kCameras; ++camera) spoil(frame.rig.cameras[camera]);
    EXPECT_THAT(calibration_warnings(frame, {}), Contains(HasSubstr(words)).Times(kCameras));
  };
  expect("inverted", [](Camera& c) { c.ref_from_camera = c.ref_from_camera.inverse(); });
  expect("optical frame", [](Camera& c) {
    c.ref_from_camera = Pose::from_angles({}, 0, 0, c.ref_from_camera.yaw() + std::numbers::pi / 2);
  });
  expect("another size", [](Camera& c) { c.size = {1920, 1080}; });
  expect("in metres", [](Camera& c) { c.ref_from_camera.translation[2] *= 1000; });
  expect("check its name",
         [](Camera& c) { c.ref_from_camera = Pose::from_angles({}, 0, 0, 1) * c.ref_from_camera; });
}

TEST(SurroundBoxes, FollowBothConventionsAndFrames) {
  std::vector<float> logits(2 * kClassCount, -9);
  logits[kClassCount + 3] = 2;
  logits[kClassCount + 5] = 1;
  logits[0] = 0;
  std::vector<float> codes(kBoxCodes, 0);
  // A bus 10 m ahead and 1 m to the right, heading forward, along y.
  codes.insert(codes.end(), {1, 10, std::log(3.0F), std::log(12.0F), -1, 0, 0, -1, 0, 5});
  const auto choose = [&](const BoxOptions& options) {
    return choose_objects(Tensor::from({2, kClassCount}, logits),
                          Tensor::from({2, kBoxCodes}, codes), options);
  };
  EXPECT_EQ(choose({0.5, 300}).size(), 2) << "a score must be above the threshold";
  const std::vector<Detection> best = choose({0, 1});
  ASSERT_EQ(best.size(), 1);
  EXPECT_EQ(kClasses[best[0].label_id].label, "TRUCK");

  constexpr float kPi = std::numbers::pi;
  Frame frame;
  const auto expect = [&](const std::array<float, 7>& box, const std::array<float, 2>& velocity) {
    const ReportedBox reported = report_box(best[0], frame);
    EXPECT_THAT(reported.box, testing::Pointwise(testing::FloatNear(1e-5), box));
    EXPECT_EQ(reported.velocity, velocity);
  };
  expect({1, 10, -1, 3, 12, 1, 0}, {0, 5});
  frame.boxes.physical = true;
  expect({1, 10, -1, 12, 3, 1, -1.5F * kPi}, {0, 5});
  frame.boxes.in_base_link = true;
  expect({10, -1, 0.84F, 12, 3, 1, 0}, {5, 0});
  frame.boxes.physical = false;
  expect({10, -1, 0.84F, 3, 12, 1, -kPi / 2}, {5, 0});
}

TEST(SurroundDrawing, ABoxShowsOnlyInTheCameraThatFacesIt) {
  Frame frame = frame_from(request_at(0));
  for (CameraImage& image : frame.images) {
    image.pixels = std::make_shared<const Image>(Image::blank({64, 36}));
  }
  const Detection ahead = {{{0, 20, -0.29}, {2, 2, 2}, 0}};
  for (int camera = 0; camera < kCameras; ++camera) {
    const Image picture = draw_camera(frame, camera, {&ahead, 1}, {800, 450});
    EXPECT_EQ(picture != draw_camera(frame, camera, {}, {800, 450}), camera == 0);
    // Its near right edge is 1 m to the side and 17.3 m from a lens of 630 pixels.
    EXPECT_EQ(picture.row(225)[3 * 436] > 200, camera == 0);
  }
}

}  // namespace
}  // namespace tapetum::bevformer
