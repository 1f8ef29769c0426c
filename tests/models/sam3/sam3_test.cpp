#include <nlohmann/json.hpp>
#include <set>

#include "miniature.h"
#include "models/common/service.h"
#include "models/sam/miniature.h"
#include "models/sam/sam.h"
#include "models/sam3/family.h"
#include "models/sam3/networks.h"
#include "support/errors.h"
#include "support/sandbox.h"

// tests/full/test_sam3.py compares the numbers with transformers'.
namespace tapetum::test {
namespace {

using testing::HasSubstr;

Prompt words(const std::string& text) { return {.phrase = Phrase{text}}; }

std::vector<float> scores_of(const PromptResult& result) {
  std::vector<float> scores;
  scores.reserve(result.instances.size());
  for (const Instance& instance : result.instances) scores.push_back(instance.score);
  return scores;
}

class Sam3 : public testing::Test {
 protected:
  Sam3() {
    for (size_t i = 0; i < image.pixels.size(); ++i) image.pixels[i] = i * i % 251;
  }

  static std::shared_ptr<const SamNetworks> load(const std::string& model) {
    ModelSource source({.model = model, .session = {.keep = Keep::kGraphAndLastRun}}, "");
    return sam3::load_networks(source);
  }

  Segmentation ask(const std::vector<Prompt>& prompts, const SegmentOptions& options = {}) const {
    return sam.segment(image, prompts, options);
  }

  /// The outputs of a network's last run.
  std::vector<Tensor> last_run(std::string_view role) const {
    const std::vector<Component> all = networks->components();
    return std::ranges::find(all, role, &Component::role)->session.record().outputs;
  }

  TempFolder folder;
  std::shared_ptr<const SamNetworks> networks = load(write_miniature_sam3(folder / "model"));
  Sam sam{networks};
  Image image = Image::blank({90, 60});
  const SegmentOptions everything{.threshold = 0};
};

TEST_F(Sam3, KeepsTheBestOfThoseAboveTheThreshold) {
  const PromptResult all = ask({words("car")}, everything).results.at(0);
  const std::vector<float> scores = scores_of(all);
  ASSERT_EQ(scores.size(), 12);
  EXPECT_TRUE(std::is_sorted(scores.rbegin(), scores.rend()));
  EXPECT_LE(scores[0], all.presence.value());
  EXPECT_FALSE(all.truncated);

  EXPECT_EQ(ask({words("car")}, {.threshold = scores[4]}).results[0].instances.size(), 4);
  Prompt own = words("car");
  own.phrase->threshold = scores[2];
  EXPECT_EQ(ask({own}, everything).results[0].instances.size(), 2);

  const PromptResult cut = ask({words("car")}, {.threshold = 0, .max_instances = 3}).results[0];
  EXPECT_TRUE(cut.truncated);
  ASSERT_EQ(cut.instances.size(), 3);
  EXPECT_EQ(cut.instances[2].mask, all.instances[2].mask);
  EXPECT_EQ(last_run(sam3::kMaskRole)[0].dim(0), 3);
}

TEST_F(Sam3, NoMatchIsAnEmptyListAndCostsNoMasks) {
  const Segmentation answer =
      sam.segment(Image::blank({64, 48}), std::vector{words("people")}, {.threshold = 1});
  for (const char* format : {"rle", "png", "polygon", "none"}) {
    const Json json = to_json(answer, parse_mask_format(format));
    EXPECT_EQ(json["threshold"], 1);
    EXPECT_EQ(json["results"][0]["prompt"], "people");
    EXPECT_GT(json["results"][0]["presence"], 0);
    EXPECT_EQ(json["results"][0]["instances"], Json::array());
  }
  EXPECT_TRUE(last_run(sam3::kMaskNeckRole).empty());
  EXPECT_TRUE(last_run(sam3::kMaskRole).empty());
}

TEST_F(Sam3, EachPromptGetsWhatItWouldAlone) {
  const std::vector<Prompt> prompts = {words("car"),
                                       {.points = {{5, 5}}},
                                       words("cat"),
                                       {.phrase = Phrase{"car", {{{5, 5, 40, 30}}}}},
                                       {.phrase = Phrase{"car", {{{5, 5, 40, 30}, false}}}}};
  const Segmentation together = ask(prompts, everything);
  std::set<std::vector<float>> distinct;
  for (size_t i = 0; i < prompts.size(); ++i) {
    const PromptResult alone = ask({prompts[i]}, everything).results[0];
    EXPECT_EQ(scores_of(together.results[i]), scores_of(alone));
    EXPECT_EQ(together.results[i].instances[0].mask, alone.instances[0].mask);
    distinct.insert(scores_of(alone));
  }
  EXPECT_EQ(distinct.size(), prompts.size());
}

TEST_F(Sam3, EncodesATextAndAnImagesFinerLevelsOnce) {
  const auto embedding = sam.embed(image);
  sam.segment(*embedding, std::vector{words("car"), words("cat")}, everything);
  const Tensor text = last_run(sam3::kTextRole)[0];
  const Tensor fine = last_run(sam3::kMaskNeckRole)[0];
  sam.segment(*embedding, std::vector{words(" CAR")}, everything);
  EXPECT_TRUE(last_run(sam3::kTextRole)[0].is_same(text));
  EXPECT_TRUE(last_run(sam3::kMaskNeckRole)[0].is_same(fine));
  ask({words("car")}, everything);
  EXPECT_FALSE(last_run(sam3::kMaskNeckRole)[0].is_same(fine));
}

TEST_F(Sam3, HidesThePaddingIdEvenWhereItIsAnExclamationMark) {
  ask({words("!(")});
  EXPECT_EQ(last_run(sam3::kTextRole)[0].dim(1), 3);
}

TEST_F(Sam3, RemovesDuplicatesAcrossPromptsOnly) {
  const std::vector<Prompt> twice = {words("car"), words("Car")};
  const Segmentation answer = ask(twice, {.threshold = 0, .dedupe_iou = 0.99F});
  EXPECT_EQ(answer.results[0].instances.size(), 12);
  for (const Instance& left : answer.results[1].instances) EXPECT_EQ(left.area, 0);
  EXPECT_LT(answer.results[1].instances.size(), 12);
  EXPECT_EQ(ask(twice, {.threshold = 0, .dedupe_iou = 1}).results[1].instances.size(), 12);
}

TEST_F(Sam3, WarnsOfTextThatItCannotReadWhole) {
  const Segmentation answer =
      ask({words("car car car car car car"), words("car car car car car car cat")}, everything);
  EXPECT_THAT(answer.warnings, testing::ElementsAre(HasSubstr("prompt 2: the text has 7 tokens")));
  EXPECT_EQ(scores_of(answer.results[0]), scores_of(answer.results[1]));
}

TEST_F(Sam3, RefusesBadRequests) {
  EXPECT_THAT([&] { ask({words("")}); }, Fails<InputError>("is empty"));
  EXPECT_THAT([&] { ask({words("\u3000\ufeff")}); }, Fails<InputError>("is empty"));
  EXPECT_THAT([&] { ask({words(std::string(5000, 'a'))}); }, Fails<InputError>("limit is 4096"));
  EXPECT_THAT([&] { ask(std::vector(65, words("car"))); }, Fails<InputError>("the limit is 64"));
  EXPECT_THAT([&] { ask({words("car")}, {.threshold = 2}); }, Fails<InputError>("from 0 to 1"));
  EXPECT_THAT([&] { ask({words("car")}, {.max_instances = 0}); }, Fails<InputError>("from 1 to"));
  EXPECT_THAT([&] { ask({words("car")}, {.input_size = 512}); },
              Fails<InputError>("supports is 56"));
  EXPECT_THAT(
      [&] {
        ask({{.phrase = Phrase{"car", {{{95, 0, 99, 9}}}}}});
      },
      Fails<InputError>("outside the 90x60 image"));
}

TEST_F(Sam3, SaysWhatAModelLacks) {
  const Sam detector(load(write_miniature_sam3(folder / "detector", false)));
  EXPECT_EQ(scores_of(detector.segment(image, std::vector{words("car")}, everything).results[0]),
            scores_of(ask({words("car")}, everything).results[0]));
  EXPECT_THAT(
      [&] {
        detector.segment(image, std::vector<Prompt>{{.points = {{1, 1}}}});
      },
      Fails<InputError>("has no tracker"));
  const std::string other = write_miniature_sam(folder / "sam2");
  EXPECT_THAT(
      [&] { Sam::from_pretrained({.model = other}).segment(image, std::vector{words("car")}); },
      Fails<InputError>("text prompts need SAM3"));

  std::filesystem::copy(other + "/model.safetensors", folder / "model/other.safetensors");
  EXPECT_THAT([&] { load(folder / "model/other.safetensors"); },
              Fails<ModelError>("other.safetensors' is not a checkpoint of SAM3"));
  std::filesystem::rename(folder / "model/merges.txt", folder / "elsewhere.txt");
  EXPECT_THAT([&] { load(folder / "model"); }, Fails<ModelError>("set SAM3_BPE_PATH"));
  const ScopedVariable named("SAM3_BPE_PATH", folder / "elsewhere.txt");
  EXPECT_TRUE(load(folder / "model")->prompt_kinds().phrases);
}

TEST_F(Sam3, FindsTheTrackerWhereTransformersSavesIt) {
  NamedTensors resaved;
  for (const auto& [name, tensor] : miniature_sam3_weights()) {
    resaved[name.starts_with("tracker_model") ? "tracker_model." + name : name] = tensor;
  }
  write_safetensors(folder / "model/resaved.safetensors", resaved);
  EXPECT_TRUE(load(folder / "model/resaved.safetensors")->prompt_kinds().points);
}

TEST_F(Sam3, KnowsALoneCheckpointAndWhetherItHasATracker) {
  const std::filesystem::path lone = write_miniature_sam3(folder / "lone", false);
  std::filesystem::remove(lone / "config.json");
  std::filesystem::rename(lone / "model.safetensors", lone / "tuned.safetensors");
  ModelSource source({.model = lone / "tuned.safetensors"}, "");
  ASSERT_TRUE(sam3::family().loads(source));
  EXPECT_EQ(sam3::family().describe(source)["prompt_kinds"], Json::array({"text"}));
}

TEST_F(Sam3, SaysThatExportedGraphsAreNoCheckpoint) {
  std::filesystem::rename(folder / "model/model.safetensors", folder / "model/detector_model.onnx");
  EXPECT_THAT([&] { load(folder / "model"); }, Fails<ModelError>("exported graphs"));
}

TEST(Sam3Config, NamesTheSizesThatWindowsAllow) {
  const ModelConfig file = ModelConfig::parse(
      R"({"vision_config": {"backbone_config": {"image_size": 512}}})", "config.json");
  EXPECT_THAT([&] { sam3::read_config(file); }, Fails<ModelError>("336, 672, 1008"));
}

TEST_F(Sam3, IsServedAsJsonAndAsArrays) {
  ModelSource source({.model = folder / "model"}, "");
  const auto service =
      sam3::family().serve(source, {std::make_shared<ServiceCache>(1 << 20), 1 << 20});
  EXPECT_EQ(service->info()["prompt_kinds"].back(), "text");
  const auto finished = [](Call call) {
    for (const Stage& stage : call.stages) stage.run(nullptr);
    return call;
  };
  const Arrays inputs = {{"pixels", Tensor::from({60, 90, 3}, image.pixels)},
                         {"points", Tensor::from<float>({1, 1, 2}, {5, 5})},
                         {"text", std::vector<std::string>{"car"}}};
  const Call arrays = finished(service->begin(inputs, {{"threshold", 0}, {"max_instances", 3}}));
  EXPECT_EQ(std::get<Tensor>(arrays.output("masks")).shape(), (Shape{2, 3, 60, 90}));
  EXPECT_THAT(std::get<Tensor>(arrays.output("num_instances")).to_vector<int>(),
              testing::ElementsAre(1, 3));
  EXPECT_THAT(std::get<Tensor>(arrays.output("truncated")).to_vector<int>(),
              testing::ElementsAre(0, 1));
  EXPECT_THAT(std::get<1>(arrays.output("warnings")), testing::IsEmpty());

  const Json request = {{"image_id", std::get<1>(arrays.output("image_id")).front()},
                        {"prompts", Json::array({"car"})},
                        {"threshold", 0}};
  const Json reply = finished(service->begin(service->operations().front(), request)).reply();
  EXPECT_EQ(reply["cached"], true);
  EXPECT_EQ(reply["results"][0]["instances"][0]["score"].get<float>(),
            std::get<Tensor>(arrays.output("scores")).data<float>()[3]);

  const auto small = sam3::family().serve(source, {std::make_shared<ServiceCache>(1 << 20), 5400});
  const Json many = {
      {"image_id",
       std::get<1>(finished(small->begin(inputs, Json::object())).output("image_id")).front()},
      {"prompts", std::vector<std::string>(64, "car")},
      {"threshold", 0},
      {"mask_format", "png"}};
  EXPECT_THAT([&] { finished(small->begin(small->operations().front(), many)).reply(); },
              Fails<InputTooLarge>("at most 64 masks"));
}

}  // namespace
}  // namespace tapetum::test
