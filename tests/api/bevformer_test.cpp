#include <nlohmann/json.hpp>

#include "models/bevformer/detector.h"
#include "models/bevformer/miniature.h"
#include "models/bevformer/samples.h"
#include "support/errors.h"
#include "tapetum/tapetum.h"

namespace tapetum::v1 {
namespace {

TEST(LibraryBevFormer, GivesTheEnginesBoxes) {
  const test::TempFolder folder;
  const test::ScopedVariable no_variable("BEVFORMER_WEIGHTS_DIR", std::nullopt);
  test::write_miniature_bevformer(folder / "model");
  const BEVFormer model = BEVFormer::from_pretrained(folder / "model", {.precision = "fp32"});
  ModelSource source({.model = folder / "model", .session = {.precision = Precision::kFp32}}, "");
  bevformer::Detector engine(bevformer::Detector::load(source), {});
  for (const int index : {0, 1}) {
    const std::string manifest = test::write_sample(folder, index);
    const BEVDetections found = model(load_sample(manifest));
    const Json expected = to_json(engine.detect(bevformer::load_frame(manifest, Json::object())));
    EXPECT_EQ(found.fresh(), index == 0);
    ASSERT_EQ(found.detections().size(), 7) << "the manifest's max_num";
    for (size_t i = 0; i < 7; ++i) {
      EXPECT_EQ(expected["detections"][i]["label"], found.detections()[i].label);
      EXPECT_NEAR(found.detections()[i].center[1], expected["detections"][i]["center"][1], 1e-4);
    }
    EXPECT_EQ(found.plot("bev").width(), 1000);
  }
  Sample sample = load_sample(folder / "frame1.json");
  sample.images[2].T_ref_from_camera = Transform{};
  EXPECT_THAT([&] { model(sample); }, test::Fails<InputError>("CAM_FRONT_LEFT"));
}

}  // namespace
}  // namespace tapetum::v1
