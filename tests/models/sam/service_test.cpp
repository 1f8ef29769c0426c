#include "models/sam/serving/service.h"

#include "media/base64.h"
#include "media/encode.h"
#include "models/common/made_up.h"
#include "models/sam/family.h"
#include "models/sam/miniature.h"
#include "models/sam/sam.h"
#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum {
namespace {

using test::Fails;

class SamService : public testing::Test {
 protected:
  SamService() {
    ModelSource source({.model = test::write_miniature_sam(folder_.path())}, "");
    networks_ = sam::load_networks(source);
    service_ = sam::make_service(networks_, {cache_, 10'000});
  }

  static std::string png_of(const Image& image) {
    return encode_base64(encode_image(image, ImageFormat::kPng));
  }

  Call predict(Json request) {
    request.emplace("prompts", Json::parse(R"([{"points": [[20, 10]]}])"));
    return service_->begin(service_->operations().at(0), std::move(request));
  }

  static const Call& finished(const Call& call) {
    for (const Stage& stage : call.stages) stage.run(nullptr);
    return call;  // NOLINT(bugprone-return-const-ref-from-parameter): used within the statement
  }

  static std::vector<Pace> paces(const Call& call) {
    std::vector<Pace> found;
    found.reserve(call.stages.size());
    for (const Stage& stage : call.stages) found.push_back(stage.pace);
    return found;
  }

  test::TempFolder folder_;
  std::shared_ptr<const SamNetworks> networks_;
  std::shared_ptr<ServiceCache> cache_ = std::make_shared<ServiceCache>(1 << 20);
  std::unique_ptr<Service> service_;
  Image image_ = {45, 30, 3, made_up_tensor("image", {30, 45, 3}, 128, 127).to_vector<uint8_t>()};
  std::string png_ = png_of(image_);
};

TEST_F(SamService, AnswersAsTheLibraryDoesAndEncodesAnImageOnce) {
  const Call first = predict({{"image", png_}});
  const Call rival = predict({{"image", png_}});
  EXPECT_THAT(paces(first),
              testing::ElementsAre(Pace::kBulk, Pace::kExclusive, Pace::kInteractive));
  Json reply = finished(first).reply();
  const Prompt click = {.points = {{20, 10}}};
  EXPECT_EQ(reply["results"],
            to_json(Sam(networks_).segment(image_, {&click, 1}), MaskFormat::kPng)["results"]);
  EXPECT_EQ(reply["cached"], false);
  EXPECT_EQ(finished(rival).reply()["cached"], true);

  for (const Call& later : {predict({{"image_id", reply["image_id"]}}),
                            predict({{"image", png_}, {"image_id", "stale"}})}) {
    EXPECT_THAT(paces(later), testing::ElementsAre(Pace::kInteractive));
    EXPECT_EQ(finished(later).reply()["results"], reply["results"]);
  }
  // An id never overrules the image that comes with it.
  const Json other = {{"image", png_of(Image::blank({45, 30}))}, {"image_id", reply["image_id"]}};
  EXPECT_NE(finished(predict(other)).reply()["image_id"], reply["image_id"]);
}

TEST_F(SamService, EmbedsAheadAndSendsManyPromptsToTheSlowQueue) {
  Json reply = finished(service_->begin(service_->operations().at(1), {{"image", png_}})).reply();
  EXPECT_EQ(reply["width"], 45);
  EXPECT_EQ(reply["height"], 30);
  const Json many(20, Json::parse(R"({"box": [1, 1, 9, 9]})"));
  EXPECT_THAT(paces(predict({{"image_id", reply["image_id"]}, {"prompts", many}})),
              testing::ElementsAre(Pace::kExclusive));
}

TEST_F(SamService, SaysWhenCandidatesAreLeftOut) {
  Json result = finished(predict({{"image", png_}, {"candidates", true}, {"max_instances", 2}}))
                    .reply()["results"][0];
  EXPECT_EQ(result["instances"].size(), 2);
  EXPECT_EQ(result["num_instances"], 2);
  EXPECT_EQ(result["truncated"], true);
}

TEST_F(SamService, RefusesBeforeAnySlowWork) {
  const auto with = [&](const Json& request) { return [this, request] { predict(request); }; };
  EXPECT_THAT(with(Json::object()), Fails<InputError>("image is missing"));
  EXPECT_THAT(with({{"image", "aGk="}}), Fails<InputError>("cannot read image"));
  EXPECT_THAT(with({{"image_id", "abc"}}), Fails<NotKept>("image_id 'abc' is not cached"));
  EXPECT_THAT(with({{"image", png_of(Image::blank({101, 100}))}}), Fails<InputTooLarge>("101x100"));
  const Json many(10, Json::parse(R"({"box": [1, 1, 9, 9]})"));
  EXPECT_THAT(with({{"image", png_}, {"prompts", many}, {"candidates", true}}),
              Fails<InputTooLarge>("30 masks are too many for one request; ask for 29"));
  EXPECT_THAT(with({{"image", png_of(Image::blank({9, 9}))}}),
              Fails<InputError>("prompts: point 20,10 is outside"));
}

TEST_F(SamService, TakesPaddedPromptsAsArrays) {
  Arrays arrays = {{"pixels", Tensor::from({30, 45, 3}, image_.pixels)},
                   {"points", Tensor::from<float>({2, 2, 2}, {20, 10, 0, 0, 5, 5, 30, 20})},
                   {"labels", Tensor::from<int32_t>({2, 2}, {1, -1, 1, 0})}};
  const Call call = service_->begin(arrays, {{"candidates", true}});
  const auto masks = std::get<Tensor>(finished(call).output("masks"));
  ASSERT_EQ(masks.shape(), (Shape{2, 3, 30, 45}));
  const std::vector<Prompt> prompts = {{.points = {{20, 10}}},
                                       {.points = {{5, 5}, {30, 20, false}}}};
  std::vector<uint8_t> pixels;
  std::vector<float> scores;
  for (const auto& result : Sam(networks_).segment(image_, prompts, {.candidates = true}).results) {
    for (const Instance& instance : result.instances) {
      const Mask mask = instance.mask.dense();
      pixels.insert(pixels.end(), mask.pixels.begin(), mask.pixels.end());
      scores.push_back(instance.score);
    }
  }
  EXPECT_EQ(masks.to_vector<uint8_t>(), pixels);
  EXPECT_EQ(std::get<Tensor>(call.output("scores")).to_vector<float>(), scores);

  arrays["boxes"] = Tensor::from<float>({1, 4}, {1, 1, 9, 9});
  EXPECT_THAT([&] { service_->begin(arrays, Json::object()); }, Fails<InputError>("boxes has 1"));
}

}  // namespace
}  // namespace tapetum
