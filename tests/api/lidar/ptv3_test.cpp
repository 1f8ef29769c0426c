#include "models/ptv3/ptv3.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "models/ptv3/miniature.h"
#include "support/errors.h"
#include "support/sandbox.h"
#include "tapetum/tapetum.h"

namespace tapetum::v1 {
namespace {

template <class T>
std::vector<T> elements_of(const Tensor& tensor) {
  return {tensor.data<T>(), tensor.data<T>() + tensor.size()};
}

struct LibraryPtv3 : testing::Test {
  LibraryPtv3() {
    test::write_miniature_ptv3(folder / "model");
    for (int i = 0; i < 60; ++i) {
      const auto step = static_cast<float>(i);
      rows.push_back({0.4F * step - 20, 3 * std::sin(step), 0.03F * step, 4 * step});
    }
  }

  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(CloudPoint)};
  }

  test::TempFolder folder;
  test::ScopedVariable no_folder{"PTV3_WEIGHTS_DIR", std::nullopt};
  test::ScopedVariable no_variant{"PTV3_VARIANT", std::nullopt};
  std::vector<CloudPoint> rows;
};

TEST_F(LibraryPtv3, GivesTheEnginesLabelsAndBoxes) {
  const PTv3 model = PTv3::from_pretrained(folder / "model", {.precision = "fp32"});
  const PTv3Output out = model(PointCloud::decode(bytes(), "bin"), {.score_threshold = 0,
                                                                    .reconstruction = "partial",
                                                                    .min_voxels = 0,
                                                                    .pose = {1, 0, 2, 0, 0, 0.5},
                                                                    .intensity_scale = 300});
  const ptv3::Result expected =
      tapetum::PTv3::from_pretrained(
          {.model = folder / "model", .session = {.precision = Precision::kFp32}})
          .predict({rows, {}, true}, {.score_threshold = 0,
                                      .reconstruction = ptv3::Reconstruction::kPartial,
                                      .min_voxels = 0,
                                      .pose = Pose::from_angles({1, 0, 2}, 0, 0, 0.5),
                                      .intensity_scale = 300});
  EXPECT_LT(out.label_ids().size(), 60);
  EXPECT_EQ(elements_of<uint8_t>(out.label_ids()), expected.label_ids.to_vector<uint8_t>());
  EXPECT_EQ(elements_of<float>(out.scores()), expected.scores.to_vector<float>());
  EXPECT_EQ(elements_of<float>(out.entropy()), expected.entropy.to_vector<float>());
  EXPECT_EQ(elements_of<float>(out.points()), expected.points.to_vector<float>());

  const Json body = parse_json(out.to_json(), "the result");
  EXPECT_EQ(body["detections"], to_json(expected)["detections"]);
  const auto boxes = out.detections().value_or(std::vector<LidarDetection>());
  ASSERT_FALSE(boxes.empty());
  EXPECT_EQ(body["detections"][0]["label"], boxes[0].label);
  EXPECT_NEAR(boxes[0].center[1], body["detections"][0]["center"][1], 1e-5);
  EXPECT_EQ(out.class_counts().size(), body["class_counts"].size());
  EXPECT_EQ(out.render_bev(20, 300).width(), 300);
  out.save(folder / "out.ply");
  EXPECT_EQ(elements_of<float>(PointCloud::read(folder / "out.ply").points()),
            elements_of<float>(out.points()));
}

TEST_F(LibraryPtv3, ReadsAMessageAndRefusesBadOptions) {
  PointCloud2View message{bytes().data(), bytes().size(), {{"x", 0}, {"y", 4}, {"z", 8}}, 16, 60};
  const PointCloud cloud = PointCloud::from_pointcloud2(message);
  const PTv3 model = PTv3::from_pretrained(folder / "model", {.variant = "seg"});
  const PTv3Output out = model(cloud);
  EXPECT_THAT(out.rejected(), testing::HasSubstr("min_voxels"));
  EXPECT_THAT(out.warnings(), testing::ElementsAre(testing::HasSubstr("no intensity")));
  EXPECT_FALSE(out.detections());

  using test::Fails;
  EXPECT_THAT([&] { model(cloud, {.score_threshold = NAN}); }, Fails<InputError>("threshold"));
  EXPECT_THAT([&] { model(cloud, {.neighbour_mode = "near"}); }, Fails<InputError>("'exact'"));
  EXPECT_THAT([&] { model(cloud, {.pose = {INFINITY}}); }, Fails<InputError>("pose"));
  EXPECT_THAT([&] { out.save(folder / "out.txt"); }, Fails<InputError>(".pcd"));
  message.width = 61;
  EXPECT_THAT([&] { PointCloud::from_pointcloud2(message); }, Fails<InputError>("cut off"));
}

}  // namespace
}  // namespace tapetum::v1
