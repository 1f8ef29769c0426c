#include "models/sam/processing.h"

#include "models/sam/config.h"
#include "support/errors.h"

namespace tapetum::sam {
namespace {

const Processing kPadding = {.input_size = 1024, .logits_size = 256, .fit = Fit::kPad};
const Processing kStretching = {.input_size = 1024,
                                .logits_size = 256,
                                .fit = Fit::kStretch,
                                .stability = StabilityRule{0.05F, 0.98F}};

const std::vector<float> kScores = {0.99F, 0.2F, 0.9F, 0.5F};
const std::vector<float> kCrispLogits = {5, 5, -5, -5};
const std::vector<float> kVagueLogits = {5, 0.01F, -5, -5};

TEST(Processing, PaddingKeepsTheShapeAndRoundsHalvesUp) {
  EXPECT_EQ(kPadding.content_size({1800, 1200}), (Size{1024, 683}));
  EXPECT_EQ(kPadding.content_size({5, 2048}), (Size{3, 1024}));
  EXPECT_EQ(kPadding.content_size({60000, 1}), (Size{1024, 1}));
  EXPECT_EQ(kStretching.content_size({1800, 1200}), (Size{1024, 1024}));
}

TEST(Processing, ScalesEachAxisOnItsOwnAndCutsBoxesToTheImage) {
  const Prompt prompt = {.points = {{900, 600, false}}, .box = Box{-10, 300, 5000, 1200}};
  const Prompt padded = kPadding.to_input(prompt, {1800, 1200});
  EXPECT_EQ(padded.points.at(0), (Click{512, 341.5F, false}));
  EXPECT_EQ(padded.box, (Box{0, 170.75F, 1024, 683}));
  EXPECT_EQ(kStretching.to_input(prompt, {1800, 1200}).box, (Box{0, 256, 1024, 1024}));
}

TEST(Processing, OneClickGetsTheBestCandidateAndMoreGetsTheSingleMask) {
  EXPECT_THAT(kPadding.ranked_candidates(kScores), testing::ElementsAre(2, 3, 1));
  EXPECT_EQ(kPadding.chosen_mask({.points = {{1, 1}}}, kScores, kCrispLogits), 2);
  const Tensor earlier = Tensor::zeros(DType::kFloat32, {2, 2});
  for (const Prompt& prompt : {Prompt{.points = {{1, 1}, {2, 2}}}, Prompt{.box = Box{0, 0, 1, 1}},
                               Prompt{.points = {{1, 1}}, .mask_input = earlier}}) {
    EXPECT_EQ(kPadding.chosen_mask(prompt, kScores, kCrispLogits), 0);
  }
}

TEST(Processing, ADecoderWithoutASingleMaskAlwaysGivesItsBestCandidate) {
  const Prompt box = {.box = Box{0, 0, 1, 1}};
  EXPECT_EQ(kPadding.chosen_mask(box, std::span(kScores).subspan(1), kCrispLogits), 1);
}

TEST(Processing, OnlySam2PassesOverAnUnstableSingleMask) {
  const Prompt box = {.box = Box{0, 0, 1, 1}};
  EXPECT_EQ(kStretching.chosen_mask(box, kScores, kVagueLogits), 2);
  EXPECT_EQ(kStretching.chosen_mask(box, kScores, kCrispLogits), 0);
  EXPECT_EQ(kStretching.chosen_mask(box, kScores, std::vector<float>(4, -5)), 0);
  EXPECT_EQ(kPadding.chosen_mask(box, kScores, kVagueLogits), 0);
}

TEST(Processing, ObeysTheImageProcessorsColourSettings) {
  const Config config = read_config(ModelConfig::parse(
      R"({"model_type": "sam", "prompt_encoder_config": {"image_size": 16},
          "vision_config": {"image_size": 16}})",
      "config.json"));
  const auto red_of_white = [&](std::string_view settings) {
    const Image white = {1, 1, 3, {255, 255, 255}};
    const Processing processing = read_processing(config, ModelConfig::parse(settings, "settings"));
    return processing.pixels(white, Workers(1)).values<float>()[0];
  };
  EXPECT_NEAR(red_of_white("{}"), (1 - 0.485) / 0.229, 1e-5);
  EXPECT_NEAR(red_of_white(R"({"image_mean": [0.5, 0, 0], "image_std": [0.25, 1, 1]})"), 2, 1e-5);
  EXPECT_NEAR(red_of_white(R"({"do_normalize": false})"), 1, 1e-5);
  EXPECT_NEAR(red_of_white(R"({"do_normalize": false, "do_rescale": false})"), 255, 1e-3);
  EXPECT_THAT([&] { red_of_white(R"({"image_std": [1, 0, 1]})"); },
              test::Fails<ModelError>("image_std must be above 0"));
}

}  // namespace
}  // namespace tapetum::sam
