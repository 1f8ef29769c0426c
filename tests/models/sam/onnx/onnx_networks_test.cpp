#include <gmock/gmock.h>

#include "models/sam/family.h"
#include "models/sam/miniature_pairs.h"
#include "models/sam/sam.h"
#include "support/errors.h"
#include "support/sandbox.h"
#include "support/tensors.h"

namespace tapetum {
namespace {

using sam::Generation;
using test::Fails;

const Prompt kClick = {.points = {{20, 10}}};
const Prompt kClicks = {.points = {{20, 10}, {40, 25, false}}};
const Prompt kBox = {.box = Box{5, 4, 33, 21}};
const Prompt kBoxAndClick = {.points = kClick.points, .box = kBox.box};

Prompt refining() {
  return {.points = kClick.points, .mask_input = test::random_tensor({16, 16}, 4)};
}

/// Not square, so that padding and stretching differ.
Image picture() {
  Image image = Image::blank({50, 30});
  for (int y = 0; y < image.height; ++y) {
    for (int i = 0; i < 3 * image.width; ++i) image.row(y)[i] = (i * 37 + y * y * 11) % 256;
  }
  return image;
}

class OnnxPair : public testing::Test {
 protected:
  Sam load(const test::Pair& pair) const {
    return Sam::from_pretrained(
        {.model = pair.write(folder_ / "pair"), .session = {.precision = Precision::kFp32}});
  }

  void expect_the_checkpoints_answers(const Sam& model, Generation generation,
                                      const std::vector<Prompt>& prompts, bool candidates = true,
                                      double tolerance = 1e-4) const {
    const Sam checkpoint = Sam::from_pretrained(
        {.model = test::write_miniature_sam(folder_ / "checkpoint", generation),
         .session = {.precision = Precision::kFp32}});
    const SegmentOptions options = {.candidates = candidates, .return_logits = true};
    const Segmentation actual = model.segment(picture(), prompts, options);
    const Segmentation expected = checkpoint.segment(picture(), prompts, options);
    for (size_t i = 0; i < prompts.size(); ++i) {
      const auto& wanted = expected.results[i].instances;
      const auto& found = actual.results[i].instances;
      ASSERT_EQ(found.size(), wanted.size()) << "prompt " << i;
      for (size_t k = 0; k < wanted.size(); ++k) {
        EXPECT_NEAR(found[k].score, wanted[k].score, tolerance) << "prompt " << i;
        EXPECT_TRUE(test::close(found[k].logits, wanted[k].logits, tolerance)) << "prompt " << i;
      }
    }
  }

  test::TempFolder folder_;
};

TEST_F(OnnxPair, TransformersSamPadsItselfAndTakesOnlyPoints) {
  const Sam model = load(test::transformers_pair(Generation::kSam));
  const Prompt other_click = {.points = {{3, 28}}};
  expect_the_checkpoints_answers(model, Generation::kSam, {kClick, kClicks, other_click});
  EXPECT_FALSE(model.prompt_kinds().boxes);
  EXPECT_THAT(
      [&] {
        model.segment(picture(), {&kBox, 1});
      },
      Fails<InputError>("was exported without boxes; give points"));
  const Prompt with_mask = refining();
  EXPECT_THAT(
      [&] {
        model.segment(picture(), {&with_mask, 1});
      },
      Fails<InputError>("was exported without mask_input"));
}

TEST_F(OnnxPair, TransformersSam2TakesBoxesApartAndIsGivenThePaddingThatItLacks) {
  expect_the_checkpoints_answers(
      load(test::transformers_pair(Generation::kSam2, test::Padding::kByCaller)), Generation::kSam2,
      {kClick, kClicks, kBox, kBoxAndClick});
}

TEST_F(OnnxPair, TransformersSam2IsNotPaddedTwice) {
  expect_the_checkpoints_answers(load(test::transformers_pair(Generation::kSam2)),
                                 Generation::kSam2, {kClick, kClicks});
}

TEST_F(OnnxPair, Sam3TrackerIsStretchedAndCentredOnGrey) {
  test::Pair pair = test::transformers_pair(Generation::kSam2);
  pair.encoder =
      test::behind(pair.encoder, Value::input("pixel_values", DType::kFloat32, {1, 3, 1008, 1008}),
                   [](const Value& x) { return op::slice(op::slice(x, 2, 0, 64), 3, 0, 64); });
  folder_.write("config.json", R"({"model_type": "sam3_tracker"})");
  ModelSource source({.model = pair.write(folder_.path())}, "");
  ASSERT_TRUE(sam::family().loads(source));
  const sam::Processing processing = sam::load_networks(source)->processing();
  EXPECT_EQ(processing.input_size, 1008);
  EXPECT_EQ(processing.fit, sam::Fit::kStretch);
  EXPECT_THAT(processing.normalisation.mean, testing::Each(0.5F));
  EXPECT_THAT(processing.normalisation.deviation, testing::Each(0.5F));
}

TEST_F(OnnxPair, MetasDecoderGivesEveryKindOfAnswerFromItsSmallMasks) {
  const Sam model = load(test::meta_pair());
  for (const bool candidates : {true, false}) {
    expect_the_checkpoints_answers(model, Generation::kSam,
                                   {kClick, kClicks, kBox, kBoxAndClick, refining()}, candidates);
  }
}

TEST_F(OnnxPair, MetasExtraMetricsDoNotHideTheSmallMasks) {
  test::Pair pair = test::meta_pair();
  std::vector<NamedValue>& outputs = pair.decoder.outputs;
  outputs.push_back({"1234", outputs[2].value});
  outputs[2].value = op::relu(outputs[1].value);
  expect_the_checkpoints_answers(load(pair), Generation::kSam, {kClick});
}

TEST_F(OnnxPair, ADecoderWithOneMaskOffersOneCandidate) {
  test::Pair pair = test::meta_pair();
  for (NamedValue& output : pair.decoder.outputs) output.value = op::slice(output.value, 1, 0, 1);
  const Sam model = load(pair);
  expect_the_checkpoints_answers(model, Generation::kSam, {kClicks}, false);
  EXPECT_EQ(
      model.segment(picture(), {&kClick, 1}, {.candidates = true}).results[0].instances.size(), 1);
}

TEST_F(OnnxPair, AnEncoderMayNormaliseAndPadByItself) {
  expect_the_checkpoints_answers(load(test::preprocessing_pair()), Generation::kSam,
                                 {kClick, kBox});
}

TEST_F(OnnxPair, SamexportersSam2PadsItselfAndTakesBoxesAsCorners) {
  expect_the_checkpoints_answers(load(test::samexporter_sam2_pair()), Generation::kSam2,
                                 {kClick, kClicks, kBox, kBoxAndClick, refining()});
}

TEST_F(OnnxPair, OurOwnExportOfSam2ChoosesItsMaskAsTheCheckpointDoes) {
  expect_the_checkpoints_answers(load(test::exported_pair(Generation::kSam2)), Generation::kSam2,
                                 {kClick, kClicks, kBox, refining()}, false);
}

TEST_F(OnnxPair, Float16InputsAndOutputsLoseNothing) {
  test::Pair pair = test::transformers_pair(Generation::kSam);
  const auto widen = [](const Value& x) { return op::cast(x, DType::kFloat32); };
  for (Graph* graph : {&pair.encoder, &pair.decoder}) {
    const Value first = graph->inputs.front();
    *graph = test::behind(
        *graph, Value::input(first.node().operation.name, DType::kFloat16, first.shape()), widen);
    for (NamedValue& output : graph->outputs)
      output.value = op::cast(output.value, DType::kFloat16);
  }
  expect_the_checkpoints_answers(load(pair), Generation::kSam, {kClick});
}

TEST_F(OnnxPair, ADecoderForAFixedNumberOfPointsSaysSo) {
  test::Pair pair = test::meta_pair();
  std::vector<Value>& inputs = pair.decoder.inputs;
  const Value points = Value::input("point_coords", DType::kFloat32, {1, 2, 2});
  const Value labels = Value::input("point_labels", DType::kFloat32, {1, 2});
  pair.decoder.outputs = substitute(pair.decoder, {{inputs[1], points}, {inputs[2], labels}});
  inputs[1] = points;
  inputs[2] = labels;
  const Sam model = load(pair);
  expect_the_checkpoints_answers(model, Generation::kSam, {kClick, kBox});
  EXPECT_THAT(
      [&] {
        model.segment(picture(), {&kClicks, 1});
      },
      Fails<InputError>("exactly 2 points"));
}

TEST_F(OnnxPair, ComputesOnlyWhatIsUsedAndRunsOnItsSampleInputs) {
  ModelSource source({.model = test::transformers_pair(Generation::kSam).write(folder_.path())},
                     "");
  const std::vector<Component> components = sam::load_networks(source)->components();
  ASSERT_EQ(components.size(), 2);
  EXPECT_EQ(components[0].session.run(components[0].sample_inputs).size(), 1);
  EXPECT_EQ(components[1].session.run(components[1].sample_inputs).size(), 2);
}

}  // namespace
}  // namespace tapetum
