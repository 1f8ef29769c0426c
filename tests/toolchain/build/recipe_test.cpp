#include "toolchain/build/recipe.h"

#include <nlohmann/json.hpp>

#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum {
namespace {

using test::Fails;
using testing::ElementsAre;
using testing::HasSubstr;

class Recipes : public testing::Test {
 protected:
  Recipe read(const std::string& text, const RecipeOverrides& overrides = {}) {
    const Observer observer = {
        .on_warning = [this](const auto& line) { warnings_.push_back(line); }};
    return read_recipe(folder_.write("recipe.json", text), overrides, observer);
  }

  auto reading(const std::string& text) {
    return [this, text] { read(text); };
  }

  test::TempFolder folder_;
  std::vector<std::string> warnings_;
};

TEST_F(Recipes, ReadBackAsTheyWereWritten) {
  for (const Recipe& recipe :
       {Recipe{}, Recipe{"prompt-decoder", "mask-generation", true, Precision::kFp16, false}}) {
    EXPECT_EQ(read(dump_json(to_json(recipe))), recipe);
  }
  EXPECT_THAT(warnings_, testing::IsEmpty());
}

TEST_F(Recipes, WinmlsNeedNoVersionAndMayHoldItsOtherSettings) {
  EXPECT_EQ(read("\xEF\xBB\xBF"
                 R"({"optim": {"gelu_fusion": true}, "auto": false, "eval": {"task": "x"},
                     "quant": {"mode": "fp16", "samples": 10, "fp16_op_block_list": null},
                     "loader": {"model_type": "sam", "component_name": "image-encoder"}})"),
            (Recipe{.role = "image-encoder", .precision = Precision::kFp16}));
  EXPECT_THAT(warnings_, testing::IsEmpty());
}

TEST_F(Recipes, KeysWithoutEffectAreWarnedAbout) {
  read(R"({"qaunt": {}, "loader": {"component": "x"}, "export": {"opset_version": 11}})");
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("'qaunt' is unknown"),
                                     HasSubstr("'loader.component' is unknown"),
                                     HasSubstr("ignoring export.opset_version")));
}

TEST_F(Recipes, WhatCannotBeDoneIsRefusedByName) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"quant": {"mode": "dynamic"}})", "quant.mode asks for 'dynamic' quantisation"},
      {R"({"quant": {"samples": 10}})", "'static' quantisation"},
      {R"({"quant": {"mode": "fp16", "fp16_keep_io_types": false}})", "fp16_keep_io_types must"},
      {R"({"compile": {"execution_provider": "qnn"}})", "compile asks for compilation"},
      {R"({"export": {"batch_size": 4}})", "export.batch_size must be 1"},
      {R"({"loader": {"user_script": "a.py"}})", "loader.user_script needs PyTorch"},
      {R"({"quant": "fp16"})", "quant must be an object or null"},
      {R"({"tapetum_recipe_version": 2, "quant": 3})", "is 2, but this Tapetum supports version 1"},
      {"[{}]", "must hold one JSON object"}};
  for (const auto& [text, words] : cases) EXPECT_THAT(reading(text), Fails<InputError>(words));
}

TEST_F(Recipes, FlagsOutrankTheFile) {
  const std::string text = R"({"quant": {"mode": "static"}, "compile": {}})";
  EXPECT_EQ(read(text, {.no_quant = true, .no_compile = true, .no_optimize = true}),
            Recipe{.optimise = false});
  EXPECT_EQ(read(text, {.precision = Precision::kFp32, .no_compile = true}), Recipe{});
  EXPECT_EQ(read("{}", {.precision = Precision::kFp16}).precision, Precision::kFp16);
}

}  // namespace
}  // namespace tapetum
