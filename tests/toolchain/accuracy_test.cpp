#include <cmath>

#include "formats/onnx/reader.h"
#include "media/decode.h"
#include "models/sam/miniature.h"
#include "models/sam/sam.h"
#include "support/errors.h"
#include "toolchain/compare.h"
#include "toolchain/eval.h"
#include "toolchain/labelled_pictures.h"
#include "toolchain/small_graphs.h"

namespace tapetum::test {
namespace {

using testing::HasSubstr;

Tensor floats(const std::vector<float>& values) { return Tensor::vector(values); }

TEST(Similarity, FollowsTheDefinitions) {
  const Similarity measured = similarity(floats({3, 3}), floats({3, 4}));
  EXPECT_DOUBLE_EQ(measured.sqnr_db, 10 * std::log10(25));
  EXPECT_DOUBLE_EQ(measured.psnr_db, 10 * std::log10(32));
  EXPECT_DOUBLE_EQ(measured.cosine, 21 / (5 * std::sqrt(18)));
  EXPECT_EQ(measured.mse, 0.5);
  EXPECT_EQ(measured.max_abs_diff, 1);
}

TEST(Similarity, NeverTakesABrokenValueForAgreement) {
  EXPECT_EQ(similarity(floats({NAN, 1}), floats({2, 1})).sqnr_db, -INFINITY);
  EXPECT_EQ(similarity(floats({-INFINITY, 1}), floats({-INFINITY, 1})).sqnr_db, INFINITY);
  EXPECT_EQ(similarity(floats({0}), floats({0})).cosine, 1);
  EXPECT_EQ(similarity(floats({0}), floats({1})).cosine, 0);
}

TEST(Similarity, AveragesOnlyFiniteValues) {
  SimilarityTally tally;
  for (const float value : {1.0F, 1.5F, 2.0F})
    tally.add("y", similarity(floats({value}), floats({1})));
  const Json table = tally.to_json();
  EXPECT_DOUBLE_EQ(table["sqnr_db_mean"]["y"], 5 * std::log10(4));
  EXPECT_EQ(table["sqnr_db_min"]["y"], 0);
  EXPECT_EQ(table["max_abs_diff_mean"]["y"], 0.5);
  EXPECT_EQ(table.size(), 20);
}

TEST(Overlap, WeighsEachPairTheSame) {
  OverlapTally tally;
  tally.add(rectangle(0, 0, 2, 1), rectangle(1, 0, 3, 1));
  tally.add(rectangle(0, 0, 30, 30), rectangle(0, 0, 30, 30));
  EXPECT_DOUBLE_EQ(tally.mean_iou(), (1 / 3.0 + 1) / 2);
  EXPECT_DOUBLE_EQ(tally.mean_dice(), (0.5 + 1) / 2);
}

class Masks : public testing::Test {
 protected:
  /// The miniature, with the sign of one tensor changed.
  ModelOptions damaged(const std::string& tensor) {
    NamedTensors weights = miniature_weights(sam::Generation::kSam2);
    for (auto& [name, values] : weights) {
      if (name != tensor) continue;
      values = values.clone();
      for (int64_t i = 0; i < values.count(); ++i) values.mutable_data<float>()[i] *= -1;
    }
    const std::string path = write_miniature_sam(folder / "damaged");
    write_safetensors(folder / "damaged/model.safetensors", weights);
    return {.model = path};
  }

  TempFolder folder;
  ModelOptions model{.model = write_miniature_sam(folder / "model"),
                     .session = {.precision = Precision::kFp32}};
  SampleOptions dataset{.location = {write_coco(folder, coco_document(folder))}};
  std::string picture = folder / "images/a.png";
};

TEST_F(Masks, EvalScoresTheCandidateThatTheModelPrefers) {
  const Prompt box = {.box = Box{3.5, 4, 20.5, 16}};
  const Segmentation answer =
      Sam::from_pretrained(model).segment(read_image(picture), {&box, 1}, {.candidates = true});
  const double expected = iou(answer.results[0].instances[0].mask.dense(), rectangle(4, 4, 20, 16));
  ASSERT_GT(expected, 0);
  dataset.samples = 1;
  dataset.shuffle = false;
  const Json metrics = evaluate(model, dataset).at("metrics");
  EXPECT_DOUBLE_EQ(metrics.at("mIoU"), expected);
  EXPECT_DOUBLE_EQ(metrics.at("dice"), 2 * expected / (1 + expected));
  EXPECT_EQ(metrics.at("num_samples"), 1);
}

TEST_F(Masks, AModelAgreesWithItselfAndPassesTheGate) {
  const Json report = compare(model, model, {.sampling = dataset});
  EXPECT_EQ(report["metrics"]["mask_iou_min"], 1);
  EXPECT_EQ(report["metrics"]["mIoU"], evaluate(model, dataset)["metrics"]["mIoU"]);
  EXPECT_EQ(report["metrics"]["max_abs_diff_max"]["image_embedding"], 0);
  EXPECT_EQ(report["gate"]["passed"], true);
  EXPECT_TRUE(report["divergence"]["first"].is_null());
}

TEST_F(Masks, AFailedSampleFailsTheGate) {
  std::filesystem::remove(picture);
  EXPECT_EQ(compare(model, model, {.sampling = dataset})["gate"]["passed"], false);
}

TEST_F(Masks, FindsTheLayerThatWasChangedInEitherNetwork) {
  for (const auto& [role, layer] :
       {std::pair{"image-encoder", "vision_encoder.backbone.blocks.2.mlp.proj_out"},
        {"prompt-decoder", "mask_decoder.upscale_conv2"}}) {
    const Json report =
        compare(damaged(std::string(layer) + ".weight"), model, {.sampling = dataset});
    EXPECT_EQ(report["divergence"]["first"]["name"], layer);
    EXPECT_EQ(report["divergence"]["first"]["component"], role);
    EXPECT_LT(report["metrics"]["mask_iou_min"], 1);
  }
}

TEST_F(Masks, AWrongModelFailsTheGate) {
  const Json report =
      compare(damaged("mask_decoder.upscale_conv2.weight"), model, {.sampling = dataset});
  EXPECT_LT(report["metrics"]["mask_iou"], AccuracyGate::kLeastMaskIou);
  EXPECT_EQ(report["gate"]["passed"], false);
}

TEST_F(Masks, SmallBatchesMeasureTheSameLayers) {
  CompareOptions options{
      .images = {picture}, .prompts = {{.points = {{9, 9}}}}, .divergence = {.all_layers = true}};
  const auto names = [&] {
    std::vector<std::string> found;
    const Json report = compare(model, model, options);
    for (const Json& layer : report["divergence"]["layers"]) found.push_back(layer["name"]);
    return found;
  };
  const std::vector<std::string> at_once = names();
  EXPECT_GT(at_once.size(), 50);
  options.divergence.batch_bytes = 40'000;
  EXPECT_EQ(names(), at_once);
}

TEST_F(Masks, ClicksAGridWithoutPromptsAndChecksThoseGiven) {
  EXPECT_EQ(compare(model, model, {.images = {picture}})["num_samples"], 9);
  const CompareOptions outside{.images = {picture}, .prompts = {{.points = {{99, 9}}}}};
  EXPECT_THAT([&] { compare(model, model, outside); }, Fails<InputError>("a.png"));
  const CompareOptions phrase{.images = {picture}, .prompts = {{.phrase = Phrase{"car"}}}};
  EXPECT_THAT([&] { compare(model, model, phrase); }, Fails<InputError>("points and boxes"));
  EXPECT_THAT([&] { compare(model, model, {}); }, Fails<InputError>("say what to compare on"));
}

class Graphs : public testing::Test {
 protected:
  TempFolder folder;
  ModelOptions relu{.model = write_chain(folder, "relu.onnx", "Relu")};
  ModelOptions sigmoid{.model = write_chain(folder, "sigmoid.ONNX", "Sigmoid")};
};

TEST_F(Graphs, MadeUpInputsFollowTheSeed) {
  const auto run = [&](int seed) {
    return compare(sigmoid, relu, {.sampling = {.samples = 3, .seed = seed}});
  };
  const Json report = run(1);
  EXPECT_EQ(report["divergence"]["first"]["name"], "/net/layers.0/act");
  EXPECT_GT(report["metrics"]["mse_std"]["y"], 0);
  EXPECT_EQ(report, run(1));
  EXPECT_NE(report["metrics"], run(2)["metrics"]);
}

TEST_F(Graphs, AFixedBatchTakesTheFileRowByRow) {
  const std::string file = folder / "in.npz";
  write_npz(file, std::vector<NamedTensor>{{"x", Tensor::zeros(DType::kFloat64, {5, 64})}});
  const Json whole = compare(sigmoid, relu, {.inputs = {file}});
  EXPECT_EQ(whole["num_samples"], 1);
  EXPECT_NEAR(whole["metrics"]["max_abs_diff_max"]["y"], std::tanh(0.5), 1e-6);
  const ModelOptions fixed{.model = write_chain(folder, "fixed.onnx", "Relu", 1)};
  EXPECT_EQ(compare(fixed, relu, {.inputs = {file}})["num_samples"], 5);
}

TEST_F(Graphs, SaysWhenNoNamesAreShared) {
  using namespace proto;
  const std::string x = input("x", {DType::kFloat32, {1, 64}});
  const ModelOptions unrelated{
      .model = folder.write("z.onnx", model(x + node("Relu", {"x"}, {"z"}) + output("z")))};
  EXPECT_THAT([&] { compare(unrelated, relu, {}); },
              Fails<InputError>("no output of the same name"));
  const Session left(OnnxFile(unrelated.model).graph(), {.keep = Keep::kOnlyGraph});
  const Session right(OnnxFile(relu.model).graph(), {.keep = Keep::kOnlyGraph});
  const RecordedPair pair{"model", left.record(), right.record()};
  EXPECT_THAT(find_divergence({&pair, 1}, {}, nullptr)["note"].get<std::string>(),
              HasSubstr("share no node names"));
}

TEST_F(Graphs, RefusesWhatOnlyAWholeModelTakes) {
  EXPECT_THAT([&] { compare(relu, relu, {.images = {"a.png"}}); }, Fails<InputError>("lone graph"));
  EXPECT_THAT([&] { compare(relu, {.model = "folder"}, {}); }, Fails<InputError>("two of a kind"));
  const SampleOptions dataset{.location = {write_coco(folder, coco_document(folder))}};
  EXPECT_THAT([&] { evaluate(relu, dataset); }, Fails<InputError>("masks need two"));
}

}  // namespace
}  // namespace tapetum::test
