#include "toolchain/analyze.h"

#include <nlohmann/json.hpp>

#include "models/sam/miniature.h"
#include "support/errors.h"
#include "toolchain/modules.h"
#include "toolchain/small_graphs.h"

namespace tapetum::test {
namespace {

using testing::HasSubstr;

std::map<std::string, std::string> verdicts(const Json& operators) {
  std::map<std::string, std::string> found;
  for (const Json& entry : operators) found[entry.at("op")] = entry.at("verdict");
  return found;
}

TEST(Modules, ReadsPathsAndDottedNames) {
  const std::vector<OnnxNode> nodes = {{"Conv", "/encoder/patch_embed/projection/Conv"},
                                       {"Add", "/encoder/layers.0/attn/Add"},
                                       {"Add", "/encoder/layers.0_1/Add"},
                                       {"Add", "encoder.layers.1.mlp"},
                                       {"Add", "/encoder/Add"},
                                       {"Mul", "/Mul"},
                                       {"Mul", "node_mul_3"},
                                       {"Mul", ""}};
  EXPECT_EQ(map_to_modules(nodes), Json::parse(R"({"mapped": 5, "unmapped": 3, "modules": [
      {"name": "encoder.patch_embed", "repeats": 1, "operators": 1},
      {"name": "encoder.layers", "repeats": 2, "operators": 3},
      {"name": "encoder", "repeats": 1, "operators": 1}]})"));
}

class Analyze : public testing::Test {
 protected:
  TempFolder folder;
};

TEST_F(Analyze, SaysWhatBecomesOfEachOperator) {
  using namespace proto;
  const std::string graph = input("x", {DType::kFloat32, {4, 16}}) +
                            initialiser("w", Tensor::zeros(DType::kFloat32, {16, 16})) +
                            initialiser("axis", Tensor::scalar<int64_t>(0)) +
                            node("Neg", {"w"}, {"a"}) + node("MatMul", {"x", "a"}, {"b"}) +
                            node("Relu", {"b"}, {"c"}) + node("CumSum", {"c", "axis"}, {"d"}) +
                            node("Softmax", {"d"}, {"y"}) + output("y");
  const Json report = analyze({.model = folder.write("m.onnx", model(graph))});
  EXPECT_EQ(report["metadata"]["total_operators"], 5);
  EXPECT_EQ(report["metadata"]["operator_counts"]["MatMul"], 1);
  EXPECT_EQ(report["metadata"]["opset_version"], 17);
  const std::map<std::string, std::string> expected = {{"Neg", "folded"},
                                                       {"MatMul", "fused"},
                                                       {"Relu", "fused"},
                                                       {"CumSum", "reference"},
                                                       {"Softmax", "kernel"}};
  EXPECT_EQ(verdicts(report["results"][0]["operators"]), expected);
  EXPECT_TRUE(
      verdicts(report["components"]["model"]["rewritten_operators"]).contains("tapetum.Linear"));
  EXPECT_EQ(report["results"][0]["classification"]["supported"].size(), 5);
  EXPECT_TRUE(is_fully_supported(report));
}

TEST_F(Analyze, AnUnsupportedGraphIsAResult) {
  const Json report = analyze({.model = write_chain(folder, "m.onnx", "Frobnicate")});
  const Json& result = report["results"][0];
  EXPECT_EQ(result["classification"]["unsupported"], Json::array({"Frobnicate"}));
  EXPECT_EQ(result["classification"]["unknown"].size(), 2);
  EXPECT_THAT(result["reason"].get<std::string>(), HasSubstr("Frobnicate"));
  EXPECT_FALSE(is_fully_supported(report));
}

TEST_F(Analyze, AMissingBackEndIsAResult) {
  const Json report =
      analyze({.model = write_chain(folder, "m.onnx", "Relu"), .session = {.provider = "absent"}});
  EXPECT_EQ(report["metadata"]["total_operators"], 3);
  EXPECT_EQ(report["results"][0]["available"], false);
  EXPECT_EQ(report["results"][0]["classification"]["unknown"].size(), 3);
  EXPECT_FALSE(is_fully_supported(report));
}

TEST_F(Analyze, AnUnreadableFileIsAnError) {
  EXPECT_THAT([&] { analyze({.model = folder.write("m.onnx", "text")}); },
              Fails<ModelError>("m.onnx"));
}

TEST_F(Analyze, TakesACheckpointComponentByComponent) {
  const Json report =
      analyze({.model = write_miniature_sam(folder / "model", sam::Generation::kSam)});
  const Json& encoder = report["components"]["image-encoder"];
  EXPECT_EQ(encoder["operator_counts"]["tapetum.Attention"], 2);
  EXPECT_EQ(report["metadata"]["total_operators"],
            encoder["total_operators"].get<int>() +
                report["components"]["prompt-decoder"]["total_operators"].get<int>());
  EXPECT_THAT(encoder["modules"].dump(),
              HasSubstr(R"("name":"vision_encoder.layers","repeats":2)"));
  EXPECT_EQ(verdicts(report["results"][0]["operators"])["tapetum.Attention"], "kernel");
}

}  // namespace
}  // namespace tapetum::test
