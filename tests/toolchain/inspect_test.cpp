#include "toolchain/inspect.h"

#include <nlohmann/json.hpp>

#include "media/encode.h"
#include "models/sam/miniature.h"
#include "support/errors.h"
#include "support/sandbox.h"
#include "toolchain/system_report.h"

namespace tapetum::test {
namespace {

TEST(Inspect, KnowsAnImageByItsContent) {
  const TempFolder folder;
  const Json report = inspect(
      folder.write("odd.safetensors", encode_image(Image::blank({7, 5}, 4), ImageFormat::kPng)));
  EXPECT_EQ(report.at("kind"), "image");
  EXPECT_EQ(report.at("format"), "PNG");
  EXPECT_EQ(report.at("width"), 7);
  EXPECT_EQ(report.at("height"), 5);
  EXPECT_EQ(report.at("has_alpha"), true);
}

TEST(Inspect, CountsTheParametersOfWeightsUnderAnyName) {
  const TempFolder folder;
  write_safetensors(folder / "blob", {{"a", Tensor::zeros(DType::kFloat32, {2, 3})},
                                      {"b", Tensor::zeros(DType::kFloat16, {5})}});
  const Json report = inspect(folder / "blob");
  EXPECT_EQ(report.at("kind"), "checkpoint");
  EXPECT_EQ(report.at("parameters"), 11);
  EXPECT_EQ(report.at("data_bytes"), 34);
  EXPECT_EQ(report.at("parameters_by_dtype"), Json::parse(R"({"float16": 5, "float32": 6})"));
  EXPECT_EQ(report.at("tensors").at(0).at("shape"), Json::parse("[2, 3]"));
}

TEST(Inspect, DescribesAModelWithoutItsWeights) {
  const TempFolder folder;
  folder.write("config.json", miniature_config(sam::Generation::kSam));
  const Json report = inspect(folder.path());
  EXPECT_EQ(report.at("kind"), "model");
  EXPECT_EQ(report.at("model_type"), "sam");
}

TEST(Inspect, TellsAMissingFileFromAHubId) {
  const TempFolder folder;
  const ScopedVariable cache("HF_HUB_CACHE", folder.path());
  const ModelOptions offline{.offline = true};
  EXPECT_THAT([&] { inspect("photos/cat.JPG", offline); }, Fails<InputError>("No such file"));
  EXPECT_THAT([&] { inspect("some/sam2.1-tiny", offline); }, Fails<ModelError>("sam2.1-tiny"));
}

TEST(Inspect, NamesTheFileThatItCannotRead) {
  const TempFolder folder;
  EXPECT_THAT([&] { inspect(folder.write("notes.txt", "hello")); }, Fails<InputError>("notes.txt"));
  EXPECT_THAT([&] { inspect(folder.write("empty.png", "")); }, Fails<InputError>("empty.png"));
  EXPECT_THAT([&] { inspect(folder.write("cut.safetensors", "abc")); },
              Fails<ModelError>("cut.safetensors"));
}

TEST(SystemReport, FollowsTheForcedInstructionSet) {
  const ScopedVariable isa("TAPETUM_ISA", "portable");
  const Json report = describe_system();
  EXPECT_EQ(report.at("isa"), "portable");
  EXPECT_EQ(report.at("backends").at(0).at("device"), "cpu");
  EXPECT_EQ(report.at("backends").at(0).at("available"), true);
}

}  // namespace
}  // namespace tapetum::test
