#include "toolchain/build/build.h"

#include <nlohmann/json.hpp>

#include "hub/etag.h"
#include "models/catalog/catalog.h"
#include "models/sam/miniature_pairs.h"
#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum {
namespace {

using test::Fails;
using testing::ElementsAre;

class Build : public testing::Test {
 protected:
  /// What happened to each artifact.
  std::vector<std::string> build(BuildOptions options = {}) const {
    options.folder = out_.path();
    const Json report = build_artifacts(model_, options);
    std::vector<std::string> statuses;
    for (const Json& row : report["artifacts"]) statuses.push_back(row["status"]);
    return statuses;
  }

  static BuildOptions encoder(Precision precision = Precision::kFp32) {
    return {.recipe = {.role = "image-encoder", .precision = precision}, .analyse = false};
  }

  test::TempFolder source_;
  test::TempFolder out_;
  test::Pair pair_ = test::transformers_pair(sam::Generation::kSam);
  ModelOptions model_ = {.model = pair_.write(source_.path())};
};

TEST_F(Build, RecordsItsRecipeAndItsSources) {
  source_.write("config.json", "{}");
  build(encoder(Precision::kFp16));
  EXPECT_THAT(out_.names(), ElementsAre("build_manifest.json", "config.json", "model.onnx",
                                        "winml_build_config.json"));
  const Json manifest = read_json_file(out_ / "build_manifest.json");
  EXPECT_EQ(manifest["tapetum_artifact_version"], 1);
  EXPECT_EQ(
      manifest["sources"],
      (Json{{"config.json", "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"},
            {"encoder.onnx", sha256_of_file(source_ / "encoder.onnx", nullptr)}}));
  EXPECT_EQ(read_recipe(out_ / "winml_build_config.json"),
            (Recipe{"image-encoder", "image-feature-extraction", false, Precision::kFp16}));

  const StoredGraph graph("built", out_ / "model.onnx");
  EXPECT_EQ(graph.storage(), WeightStorage::kFloat16);
  EXPECT_EQ(graph.summary().inputs[0].name, "pixel_values");
  EXPECT_EQ(graph.summary().inputs[0].info.dtype, DType::kFloat32);
  EXPECT_EQ(graph.summary().outputs[1].info.dtype, DType::kFloat32);
}

TEST_F(Build, GivesTheSameFilesEachTimeWithAnAnalysis) {
  const BuildOptions options = {.recipe = {.role = "prompt-decoder"}, .rebuild = true};
  build(options);
  const Json first = read_json_file(out_ / "build_manifest.json");
  build(options);
  EXPECT_EQ(read_json_file(out_ / "build_manifest.json"), first);
  EXPECT_EQ(read_json_file(out_ / "analyze_result.json")["metadata"]["total_operators"],
            StoredGraph("built", out_ / "model.onnx").summary().nodes.size());
}

TEST_F(Build, ReusesOnlyWhatIsUpToDate) {
  EXPECT_THAT(build(), ElementsAre("built", "built"));
  EXPECT_THAT(build(), ElementsAre("reused", "reused"));
  out_.write("prompt-decoder_model.onnx", "damaged");
  EXPECT_THAT(build(), ElementsAre("reused", "built"));
  write_onnx(pair_.encoder, source_ / "encoder.onnx", {.sidecar_threshold = 0});
  EXPECT_THAT(build(), ElementsAre("built", "reused"));
  EXPECT_THAT(build({.submodel = "image-encoder", .rebuild = true}), ElementsAre("built"));
  EXPECT_THAT(build({.recipe = {.precision = Precision::kFp16}}), ElementsAre("built", "built"));
  const ModelOptions built = {.model = out_.path(), .session = {.precision = Precision::kFp32}};
  EXPECT_EQ(load_model(built)->identity().precision, Precision::kFp16);
}

TEST_F(Build, DropsWhatOnlyTheEarlierBuildHad) {
  source_.write("preprocessor_config.json", "{}");
  out_.write("notes.txt", "the user's");
  build(encoder());
  std::filesystem::remove(source_ / "preprocessor_config.json");
  build(encoder());
  EXPECT_THAT(out_.names(), ElementsAre("build_manifest.json", "model.onnx", "notes.txt",
                                        "winml_build_config.json"));
}

TEST_F(Build, ALaterVersionIsNeitherLoadedNorReplacedUnasked) {
  build();
  out_.write("image-encoder_build_manifest.json", R"({"tapetum_artifact_version": 2})");
  const auto refusal = Fails<ModelError>("version 2, but this Tapetum supports version 1");
  EXPECT_THAT([&] { load_model({.model = out_.path()}); }, refusal);
  EXPECT_THAT([&] { build(); }, refusal);
  EXPECT_THAT(build({.rebuild = true}), ElementsAre("built", "built"));
}

TEST_F(Build, LeavesOtherFilesAndOtherRolesAlone) {
  build(encoder());
  EXPECT_THAT([&] { build({.recipe = {.task = "mask-generation"}}); }, Fails<Error>("--rebuild"));
  std::filesystem::remove(out_ / "build_manifest.json");
  EXPECT_THAT([&] { build(encoder()); }, Fails<Error>("model.onnx' already exists"));

  EXPECT_THAT([&] { build_artifacts(model_, {.folder = source_ / "built"}); },
              Fails<InputError>("inside the model's folder"));
  model_.model = out_ / "model.onnx";
  EXPECT_THAT([&] { build({.rebuild = true}); }, Fails<InputError>("is an input"));
}

TEST_F(Build, AFailureLeavesTheEarlierArtifactsWhole) {
  std::filesystem::remove(source_ / "encoder.onnx");
  std::filesystem::remove(source_ / "decoder.onnx");
  test::write_miniature_sam(source_.path());
  build();
  const std::vector<std::string> before = out_.names();
  const std::string hash = sha256_of_file(out_ / "image-encoder_model.onnx", nullptr);

  // The encoder is written before the decoder is found wanting.
  NamedTensors weights = test::miniature_weights(sam::Generation::kSam2);
  ASSERT_EQ(weights.erase("mask_decoder.iou_token.weight"), 1);
  write_safetensors(source_ / "model.safetensors", weights);
  EXPECT_THAT([&] { build({.recipe = {.precision = Precision::kFp16}}); },
              Fails<ModelError>("iou_token"));
  EXPECT_EQ(out_.names(), before);
  EXPECT_EQ(sha256_of_file(out_ / "image-encoder_model.onnx", nullptr), hash);
}

TEST_F(Build, TakesOptimumsNameForTheEncodersTask) {
  build({.recipe = {.task = "feature-extraction"}, .analyse = false});
  EXPECT_EQ(read_json_file(out_ / "build_manifest.json")["role"], "image-encoder");
}

TEST_F(Build, NamesTheRolesThatThereAre) {
  EXPECT_THAT([&] { build({.recipe = {.role = "text-encoder"}}); },
              Fails<InputError>("role 'text-encoder'; it has image-encoder, prompt-decoder"));
}

}  // namespace
}  // namespace tapetum
