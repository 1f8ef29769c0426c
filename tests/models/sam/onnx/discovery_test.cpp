#include "models/sam/onnx/discovery.h"

#include <gmock/gmock.h>

#include "models/sam/family.h"
#include "models/sam/miniature_pairs.h"
#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum::sam {
namespace {

using test::Fails;
using testing::ElementsAre;
using testing::HasSubstr;

/// Reading this is an error, so it shows which files are passed over.
constexpr const char* kLfsPointer =
    "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n";

class Discovery : public testing::Test {
 protected:
  void write(const std::string& suffix, const OnnxWriteOptions& options = {}) const {
    pair_.write(folder_.path(), "onnx/", suffix, options);
  }

  void write_quantised(const std::string& suffix) const {
    test::Pair pair = pair_;
    for (Graph* graph : {&pair.encoder, &pair.decoder}) {
      const Value zeros = Value::constant(Tensor::zeros(DType::kInt8, {256}));
      Value& output = graph->outputs.front().value;
      output = op::add(output, op::slice(op::cast(zeros, DType::kFloat32), 0, 0, 1));
    }
    pair.write(folder_.path(), "onnx/", suffix);
  }

  std::vector<std::string> chosen(Precision precision = Precision::kAuto) const {
    ModelSource source({.model = folder_.path(), .session = {.precision = precision}}, "");
    const GraphPair pair = find_pair(source);
    return {pair.encoder.name(), pair.decoder.name()};
  }

  std::unique_ptr<SamNetworks> load(ModelOptions options) {
    options.observer.on_warning = [this](const std::string& text) { warnings_.push_back(text); };
    ModelSource source(options, "");
    return load_networks(source);
  }

  std::string path(const std::string& name) const { return folder_ / name; }

  test::Pair pair_ = test::transformers_pair(Generation::kSam);
  test::TempFolder folder_;
  std::vector<std::string> warnings_;
};

TEST_F(Discovery, PrefersThePrecisionAskedForAndThenAnyThatIsNotQuantised) {
  write_quantised("_int8");
  EXPECT_THAT(chosen(), ElementsAre("onnx/encoder_int8.onnx", "onnx/decoder_int8.onnx"));
  write("_fp16", {.float16_weights = true});
  EXPECT_THAT(chosen(), ElementsAre("onnx/encoder_fp16.onnx", "onnx/decoder_fp16.onnx"));
  write("");
  EXPECT_THAT(chosen(), ElementsAre("onnx/encoder.onnx", "onnx/decoder.onnx"));
  EXPECT_THAT(chosen(Precision::kFp16),
              ElementsAre("onnx/encoder_fp16.onnx", "onnx/decoder_fp16.onnx"));
}

TEST_F(Discovery, BelievesContentsAndNotNames) {
  write_quantised("");
  write("_quantized");
  EXPECT_THAT(chosen(), ElementsAre("onnx/encoder_quantized.onnx", "onnx/decoder_quantized.onnx"));
}

TEST_F(Discovery, DoesNotReadVariantsThatCannotWin) {
  write("");
  for (const std::string suffix : {"_fp16", "_q4f16", "_bnb4", ".quant", "_UINT8"}) {
    folder_.write("onnx/encoder" + suffix + ".onnx", kLfsPointer);
  }
  folder_.write("onnx/._encoder.onnx", "left by macOS");
  EXPECT_THAT(chosen(), ElementsAre("onnx/encoder.onnx", "onnx/decoder.onnx"));
}

TEST_F(Discovery, ListsEquallyGoodPairs) {
  write("");
  write_onnx(pair_.encoder, folder_ / "Other.ONNX");
  EXPECT_THAT(
      [&] { chosen(); },
      Fails<AmbiguousModel>("'Other.ONNX' with 'onnx/decoder.onnx'; 'onnx/encoder.onnx' with "
                            "'onnx/decoder.onnx'; name the two as -m image-encoder=PATH"));
}

TEST_F(Discovery, QuantisedVariantsTie) {
  write_quantised("_int8");
  write_quantised("_uint8");
  EXPECT_THAT([&] { chosen(); }, Fails<AmbiguousModel>("equally good"));
}

TEST_F(Discovery, BadGraphsAreAnErrorEvenBesideACheckpoint) {
  const ModelOptions options = {.model = test::write_miniature_sam(folder_.path())};
  EXPECT_TRUE(load(options)->prompt_kinds().boxes);

  write_onnx(pair_.encoder, folder_ / "encoder.onnx");
  write_onnx(test::samexporter_sam2_pair().decoder, folder_ / "decoder.onnx");
  EXPECT_THAT(
      [&] { load(options); },
      Fails<ModelError>("'encoder.onnx' is (pixel_values[1, 3, 64, 64]) -> (image_embeddings"));
  folder_.write("decoder.onnx", kLfsPointer);
  EXPECT_THAT([&] { load(options); }, Fails<ModelError>("decoder.onnx"));
  EXPECT_TRUE(load({.model = path("model.safetensors")})->prompt_kinds().boxes);
}

TEST_F(Discovery, SaysWhichPrecisionItFound) {
  write("");
  const ModelOptions halved = {.model = folder_.path(), .session = {.precision = Precision::kFp16}};
  EXPECT_EQ(load(halved)->identity().precision, Precision::kFp32);
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("has no fp16 graphs")));
  write("_fp16", {.float16_weights = true});
  EXPECT_EQ(load(halved)->identity().precision, Precision::kFp16);
  EXPECT_EQ(warnings_.size(), 1);
}

TEST_F(Discovery, KeepsExternalDataAmongTheModelsFiles) {
  write("", {.sidecar_threshold = 0});
  ModelSource source({.model = folder_.path()}, "");
  family().fetch(source);
  EXPECT_THAT(source.files(),
              ElementsAre(path("onnx/encoder.onnx"), path("onnx/encoder.onnx.data"),
                          path("onnx/decoder.onnx"), path("onnx/decoder.onnx.data")));
  EXPECT_EQ(load_networks(source)->processing().logits_size, test::kMiniatureLogitsSize);
}

TEST_F(Discovery, NamedGraphsTakeTheirProcessingFromTheNamedModel) {
  write("");
  folder_.write("model/config.json", R"({"model_type": "sam"})");
  folder_.write("model/preprocessor_config.json", R"({"image_mean": [0.25, 0.25, 0.25]})");
  ModelOptions options = {.graphs = {{"image-encoder", path("onnx/encoder.onnx")},
                                     {"prompt-decoder", path("onnx/decoder.onnx")}}};
  EXPECT_FLOAT_EQ(load(options)->processing().normalisation.mean[0], 0.485F);
  options.model = path("model");
  EXPECT_FLOAT_EQ(load(options)->processing().normalisation.mean[0], 0.25F);
}

TEST_F(Discovery, ExplainsMistakesInNamingGraphs) {
  write("");
  const std::string encoder = path("onnx/encoder.onnx");
  const std::string decoder = path("onnx/decoder.onnx");
  const auto naming = [&](const std::map<std::string, std::string>& graphs) {
    return [this, graphs] { load({.graphs = graphs}); };
  };
  EXPECT_THAT(naming({{"image-encoder", encoder}}),
              Fails<InputError>("add -m prompt-decoder=PATH"));
  EXPECT_THAT(naming({{"encoder", encoder}}), Fails<InputError>("no role 'encoder'"));
  EXPECT_THAT(naming({{"image-encoder", decoder}, {"prompt-decoder", encoder}}),
              Fails<InputError>("swap their roles"));
  EXPECT_THAT(naming({{"image-encoder", encoder}, {"prompt-decoder", path("none.onnx")}}),
              Fails<ModelError>("none.onnx' for the role 'prompt-decoder'"));
  EXPECT_THAT([&] { load({.model = encoder}); }, Fails<ModelError>("is a single graph"));
}

}  // namespace
}  // namespace tapetum::sam
