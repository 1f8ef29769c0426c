#include "backends/onnxruntime/libraries.h"

#include <gmock/gmock.h>

#include "backends/onnxruntime/backend.h"
#include "backends/onnxruntime/providers.h"
#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum::ort {
namespace {

using test::ScopedVariable;
using test::TempFolder;

TEST(Libraries, AreFoundAmongAPythonsPackages) {
  const TempFolder venv;
  const std::string site = "lib/python3.12/site-packages/";
  const auto runtime = venv.write(site + "onnxruntime/capi/libonnxruntime.so.1.30.0", "");
  venv.write(site + "onnxruntime/capi/libonnxruntime_providers_cuda.so", "");
  const auto plugin =
      venv.write(site + "onnxruntime_ep_x/libonnxruntime_providers_slide_rule_plugin.so", "");
  const ScopedVariable unnamed("TAPETUM_ONNXRUNTIME", std::nullopt);
  const ScopedVariable no_path("PYTHONPATH", std::nullopt);
  const ScopedVariable active("VIRTUAL_ENV", venv.path());
  const Libraries found = find_libraries();
  EXPECT_EQ(found.runtime, runtime);
  EXPECT_EQ(found.plugins.at("sliderule"), plugin);
  EXPECT_FALSE(found.plugins.contains("cuda"));
  EXPECT_THAT(provider_routes(), testing::Contains(Route{"npu", "sliderule"}));
}

TEST(Libraries, TheVariableNamesFilesOrFoldersAndNothingElseCounts) {
  const TempFolder folder;
  const auto runtime = folder.write("lib/libonnxruntime.so", "");
  const auto plugin = folder.write("libonnxruntime_providers_webgpu.so", "");
  const ScopedVariable named("TAPETUM_ONNXRUNTIME",
                             plugin.native() + "::" + (folder / "lib").native());
  EXPECT_EQ(find_libraries().runtime, runtime);
  EXPECT_THAT(find_libraries().plugins, testing::ElementsAre(testing::Pair("webgpu", plugin)));
  const ScopedVariable elsewhere("TAPETUM_ONNXRUNTIME", folder / "nothing");
  EXPECT_TRUE(find_libraries().runtime.empty());
  EXPECT_TRUE(find_libraries().plugins.empty());
}

TEST(Providers, AreToldThePrecisionUnlessTheUserKnowsBetter) {
  EXPECT_EQ(provider_settings({{"gpu", "cuda"}}, false), (Settings{{"use_tf32", "0"}}));
  const Settings chosen = {{"use_tf32", "1"}, {"device_id", "2"}};
  EXPECT_EQ(provider_settings({.route = {"gpu", "cuda"}, .settings = chosen}, false), chosen);
  EXPECT_EQ(provider_settings({{"npu", "openvino"}, Precision::kFp16}, false),
            (Settings{{"device_type", "NPU"},
                      {"load_config", R"({"NPU": {"INFERENCE_PRECISION_HINT": "f16"}})"}}));
}

TEST(Providers, RefuseAPrecisionThatTheyLack) {
  const auto place = [](const Route& route, Precision precision) {
    return make_backend()->place(route, {.precision = precision}).precision;
  };
  EXPECT_EQ(place({"npu", "qnn"}, Precision::kAuto), Precision::kFp16);
  EXPECT_EQ(place({"gpu", "cuda"}, Precision::kFp16), Precision::kFp32);
  EXPECT_THAT(([&] {
                place({"npu", "qnn"}, Precision::kFp32);
              }),
              test::Fails<InputError>("cannot compute in fp32; use fp16"));
}

}  // namespace
}  // namespace tapetum::ort
