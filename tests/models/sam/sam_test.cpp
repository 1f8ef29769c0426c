#include "models/sam/sam.h"

#include <cmath>
#include <future>

#include "graph/evaluate.h"
#include "models/common/made_up.h"
#include "models/sam/miniature.h"
#include "support/errors.h"
#include "support/sandbox.h"
#include "support/tensors.h"

namespace tapetum {
namespace {

using sam::Generation;
using test::Fails;

Image noise(int width, int height) {
  return {width, height, 3,
          made_up_tensor("image", {height, width, 3}, 128, 127).to_vector<uint8_t>()};
}

class Miniature : public testing::TestWithParam<Generation> {
 protected:
  Miniature() { test::write_miniature_sam(folder_.path(), GetParam()); }

  Sam load() const {
    return Sam::from_pretrained(
        {.model = folder_.path().string(), .session = {.precision = Precision::kFp32}});
  }

  void save(const NamedTensors& tensors, const std::string& name = "model.safetensors") const {
    write_safetensors(folder_ / name, tensors);
  }

  /// The logits for one click, from whatever the folder now holds.
  Tensor logits() const { return answer(load(), click_).logits; }

  Instance answer(const Sam& model, const Prompt& prompt) const {
    return model.segment(image_, {&prompt, 1}, {.return_logits = true}).results[0].instances.at(0);
  }

  test::TempFolder folder_;
  Image image_ = noise(45, 30);
  Prompt click_ = {.points = {{20, 10}}};
};

INSTANTIATE_TEST_SUITE_P(, Miniature, testing::Values(Generation::kSam, Generation::kSam2),
                         [](const auto& one) { return one.index == 0 ? "Sam" : "Sam2"; });

TEST_P(Miniature, MasksHaveTheSizeOfEachImage) {
  const Sam model = load();
  const Prompt corner = {.points = {{0, 0}}};
  for (const Size size : {Size{96, 64}, Size{7, 200}, Size{1, 1}}) {
    const Segmentation found = model.segment(noise(size.width, size.height), {&corner, 1});
    EXPECT_EQ((Size{found.width, found.height}), size);
    EXPECT_EQ(found.input_size, test::kMiniatureInputSize);
    EXPECT_EQ(found.model.name, folder_.path().string());
    const Instance& instance = found.results.at(0).instances.at(0);
    EXPECT_EQ(instance.mask.size(), size);
    EXPECT_EQ(instance.area, area(instance.mask));
    EXPECT_EQ(instance.box, bounding_box(instance.mask));
    EXPECT_FALSE(instance.logits);
  }
}

TEST_P(Miniature, SeveralPromptsGiveWhatEachGivesAlone) {
  const Sam model = load();
  const Box box = {5, 5, 30, 25};
  std::vector<Prompt> prompts = {{.box = box},
                                 {.points = {{9, 9}}, .box = box},
                                 {.points = click_.points, .mask_input = logits()},
                                 {.points = {{9, 9}, {30, 20, true}}},
                                 {.points = {{9, 9}, {30, 20, false}}}};
  // More clicks than one run takes, between the other kinds.
  for (int i = 0; i < 6; ++i) {
    prompts.insert(prompts.begin() + 2 * i, {.points = {{4.0F * static_cast<float>(i), 10}}});
  }

  const auto embedding = model.embed(image_);
  const SegmentOptions options = {.return_logits = true};
  const Segmentation together = model.segment(*embedding, prompts, options);
  ASSERT_EQ(together.results.size(), prompts.size());
  for (size_t i = 0; i < prompts.size(); ++i) {
    const Instance& instance = together.results[i].instances.at(0);
    const Instance alone =
        model.segment(*embedding, {&prompts[i], 1}, options).results[0].instances[0];
    EXPECT_EQ(together.results[i].prompt.points, prompts[i].points);
    EXPECT_TRUE(test::close(instance.logits, alone.logits, 1e-5)) << i;
    EXPECT_NEAR(instance.score, alone.score, 1e-5) << i;
    EXPECT_EQ(instance.mask, alone.mask) << i;
    for (size_t other = 0; other < i; ++other) {
      EXPECT_FALSE(test::close(instance.logits, together.results[other].instances[0].logits, 1e-4))
          << "prompts " << other << " and " << i << " differ, so their answers must";
    }
  }
}

TEST_P(Miniature, CandidatesComeBestFirstAndOneClickGetsTheBest) {
  const Sam model = load();
  const auto all = model.segment(image_, {&click_, 1}, {.candidates = true}).results[0].instances;
  ASSERT_EQ(all.size(), 3);
  EXPECT_GT(all[0].score, all[1].score);
  EXPECT_GT(all[1].score, all[2].score);
  EXPECT_EQ(answer(model, click_).score, all[0].score);
  EXPECT_EQ(answer(model, click_).mask, all[0].mask);
}

TEST_P(Miniature, TheCompiledEncoderAgreesWithThePlainReferences) {
  const sam::Config config = sam::read_config(ModelConfig::read(folder_ / "config.json"));
  const Graph graph = sam::image_encoder_graph(Weights::generated(), config);
  const std::vector pixels = {test::random_tensor({1, config.input_size, config.input_size, 3})};
  const auto expected = evaluate(graph, pixels);
  const auto actual = Session(graph, {.precision = Precision::kFp32}).run(pixels);
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(test::close(actual[i], expected[i], 1e-4));
}

TEST_P(Miniature, ThreadsShareAModelAndAnEmbedding) {
  const Sam model = load();
  const auto embedding = model.embed(image_);
  const auto click = [&] {
    return model.segment(*embedding, {&click_, 1}, {.return_logits = true})
        .results[0]
        .instances[0]
        .logits;
  };
  const Tensor expected = click();
  std::vector<std::future<Tensor>> calls(4);
  for (auto& call : calls) call = std::async(std::launch::async, click);
  EXPECT_TRUE(test::close(answer(model, click_).logits, expected, 0));
  for (auto& call : calls) EXPECT_TRUE(test::close(call.get(), expected, 0));
}

TEST_P(Miniature, NarrowCheckpointsGiveWhatTheirValuesGiveInFloat32) {
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16}) {
    NamedTensors tensors = test::miniature_weights(GetParam());
    for (auto& [name, tensor] : tensors) tensor = tensor.cast(dtype);
    save(tensors);
    const Tensor narrow = logits();
    for (auto& [name, tensor] : tensors) tensor = tensor.cast(DType::kFloat32);
    save(tensors);
    EXPECT_TRUE(test::close(narrow, logits(), 0));
  }
}

TEST_P(Miniature, ShardsGiveWhatOneFileGives) {
  const Tensor whole = logits();
  std::map<std::string, NamedTensors> shards;
  std::string entries;
  for (const auto& [name, tensor] : test::miniature_weights(GetParam())) {
    const std::string shard = fmt::format("part-{}.safetensors", name.size() % 2);
    shards[shard][name] = tensor;
    entries += fmt::format(R"({}"{}": "{}")", entries.empty() ? "" : ", ", name, shard);
  }
  std::filesystem::remove(folder_ / "model.safetensors");
  for (const auto& [name, tensors] : shards) save(tensors, name);
  folder_.write("model.safetensors.index.json", R"({"weight_map": {)" + entries + "}}");
  EXPECT_TRUE(test::close(logits(), whole, 0));
}

TEST_P(Miniature, AFaultyTensorIsNamed) {
  const std::string name = "mask_decoder.upscale_conv2.bias";
  NamedTensors tensors = test::miniature_weights(GetParam());
  tensors[name] = Tensor::from<float>({2}, {NAN, 0});
  save(tensors);
  EXPECT_THAT([&] { logits(); }, Fails<InferenceError>("not finite"));
  tensors[name] = Tensor::zeros(DType::kFloat32, {3});
  save(tensors);
  EXPECT_THAT([&] { load(); }, Fails<ModelError>(name + "' has shape [3]"));
  tensors.erase(name);
  save(tensors);
  EXPECT_THAT([&] { load(); }, Fails<ModelError>("no tensor '" + name));
}

TEST_P(Miniature, RefusesWhatDoesNotSuitTheModel) {
  const Sam model = load();
  const Prompt refined = {.points = click_.points, .mask_input = test::random_tensor({8, 8})};
  EXPECT_THAT([&] { answer(model, refined); }, Fails<InputError>("logits have [16, 16]"));
  EXPECT_THAT([&] { answer(model, {.points = {{45, 0}}}); }, Fails<InputError>("outside"));
  EXPECT_THAT([&] { model.embed(Image::blank({4, 4}, 1)); }, Fails<InputError>("RGB"));
  EXPECT_THAT(
      [&] {
        model.segment(*load().embed(image_), {&click_, 1});
      },
      Fails<InputError>("another model"));
  const std::vector<Prompt> many(kMostPrompts, click_);
  EXPECT_THAT(
      [&] {
        model.segment(Image::blank({1000, 1000}), many, {.candidates = true});
      },
      Fails<InputError>("give fewer prompts"));
}

TEST_P(Miniature, StopsWhenCancelledAndWorksAfterwards) {
  const Sam model = load();
  const auto embedding = model.embed(image_);
  Cancellation stop;
  stop.request();
  EXPECT_THROW(model.embed(image_, &stop), Cancelled);
  EXPECT_THROW(model.segment(*embedding, {&click_, 1}, {.cancellation = &stop}), Cancelled);
  EXPECT_EQ(model.segment(*embedding, {&click_, 1}).results.size(), 1);
}

TEST(SamLoading, NeverPredictsWithRandomWeights) {
  const test::TempFolder folder;
  const ModelOptions options = {.model = test::write_miniature_sam(folder.path()),
                                .random_weights = true};
  EXPECT_THAT([&] { Sam::from_pretrained(options); }, Fails<InputError>("random weights"));
}

TEST(SamLoading, ExplainsAConfigurationThatItCannotBuild) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"model_type": "bert"})", "type 'bert', not SAM"},
      {R"({"model_type": "sam", "vision_config": {"num_attention_heads": 7}})",
       "vision_config.num_attention_heads must divide hidden_size"},
      {R"({"model_type": "sam", "vision_config": {"image_size": 512}})",
       "vision_config.image_size must be 1024"},
      {R"({"model_type": "sam", "vision_config": {"hidden_act": "silu"}})", "gelu or relu"},
      {R"({"model_type": "sam2", "vision_config": {"backbone_config": {"blocks_per_stage": [1, 1, 1]}}})",
       "embed_dim_per_stage must have one number for each stage"},
  };
  const test::TempFolder folder;
  for (const auto& one : cases) {
    folder.write("config.json", one.first);
    EXPECT_THAT([&] { Sam::from_pretrained({.model = folder.path().string()}); },
                Fails<ModelError>(one.second));
  }
}

}  // namespace
}  // namespace tapetum
