#include "models/catalog/catalog.h"

#include <nlohmann/json.hpp>

#include "models/sam/miniature.h"
#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum {
namespace {

using test::Fails;
using testing::ElementsAre;

class Catalog : public testing::Test {
 protected:
  ModelOptions with_config(const std::string& text) const {
    folder_.write("config.json", text);
    return {.model = folder_.path().string()};
  }

  test::TempFolder folder_;
};

TEST_F(Catalog, DescribesAModelFromItsConfigurationAlone) {
  const Json sam = describe_model(with_config(R"({"model_type": "sam"})"));
  EXPECT_EQ(sam["family"], "SAM");
  EXPECT_EQ(sam["encoder"], "ViT, 12 blocks, 768 wide");
  EXPECT_EQ(sam["resize"], "pad");
  EXPECT_EQ(sam["components"], Json::array({"image-encoder", "prompt-decoder"}));

  const Json sam2 = describe_model(with_config(R"({"model_type": "sam2_video"})"));
  EXPECT_EQ(sam2["encoder"], "Hiera, 12 blocks in 4 stages, 96 to 768 wide");
  EXPECT_EQ(sam2["resize"], "stretch");
  EXPECT_EQ(sam2["input_size"], 1024);
}

TEST_F(Catalog, RefusesAnUnknownModelByItsType) {
  EXPECT_THAT(
      [&] { load_model(with_config(R"({"model_type": "bert"})")); },
      Fails<ModelError>("type 'bert', which Tapetum cannot run; the types it runs are sam,"));
  EXPECT_THAT([&] { describe_model(with_config("{}")); }, Fails<ModelError>("model_type"));
}

TEST_F(Catalog, EveryComponentRunsOnItsSampleInputsWithoutACheckpoint) {
  for (const auto generation : {sam::Generation::kSam, sam::Generation::kSam2}) {
    ModelOptions options = with_config(test::miniature_config(generation));
    EXPECT_THAT([&] { load_model(options); }, Fails<ModelError>("model.safetensors"));

    options.random_weights = true;
    std::vector<std::string> roles;
    for (const Component& component : load_model(options)->components()) {
      roles.push_back(component.role);
      EXPECT_EQ(component.session.run(component.sample_inputs).size(),
                component.session.outputs().size());
    }
    EXPECT_THAT(roles, ElementsAre("image-encoder", "prompt-decoder"));
  }
}

TEST_F(Catalog, PullsOnlyTheFilesThatLoadingReads) {
  const std::string model = test::write_miniature_sam(folder_.path());
  folder_.write("preprocessor_config.json", "{}");
  folder_.write("pytorch_model.bin", "");
  std::vector<std::string> names;
  for (const auto& file : pull_model({.model = model}).files) names.push_back(file.filename());
  EXPECT_THAT(names, ElementsAre("config.json", "preprocessor_config.json", "model.safetensors"));
}

}  // namespace
}  // namespace tapetum
