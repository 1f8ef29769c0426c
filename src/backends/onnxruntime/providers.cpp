#include "backends/onnxruntime/providers.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "backends/onnxruntime/libraries.h"

namespace tapetum::ort {
namespace {

struct Provider {
  std::string_view word;
  std::string_view official_name;
  /// The best first.
  std::array<std::string_view, 3> devices;
  std::string_view advice;
};

// For a GPU, CUDA leads because it needs no minutes to build engines, and WebGPU trails as the most
// general.
constexpr auto kProviders = std::to_array<Provider>({
    {kOwnCpu, "CPUExecutionProvider", {"cpu"}, "pip install onnxruntime"},
    {"cuda", "CUDAExecutionProvider", {"gpu"}, "pip install onnxruntime-gpu, with CUDA and cuDNN"},
    {"tensorrt",
     "TensorrtExecutionProvider",
     {"gpu"},
     "pip install onnxruntime-gpu, with TensorRT"},
    {"nvtensorrtrtx",
     "NvTensorRTRTXExecutionProvider",
     {"gpu"},
     "pip install onnxruntime onnxruntime-ep-nv-tensorrt-rtx"},
    {"migraphx",
     "MIGraphXExecutionProvider",
     {"gpu"},
     "pip install onnxruntime-migraphx, with ROCm"},
    {"openvino",
     "OpenVINOExecutionProvider",
     {"gpu", "npu", "cpu"},
     "pip install onnxruntime-openvino"},
    {"qnn", "QNNExecutionProvider", {"npu"}, "pip install onnxruntime onnxruntime-qnn"},
    {"vitisai", "VitisAIExecutionProvider", {"npu"}, "install AMD's Ryzen AI software"},
    {"webgpu",
     "WebGpuExecutionProvider",
     {"gpu"},
     "pip install onnxruntime onnxruntime-ep-webgpu, with a Vulkan driver"},
});

const Provider& provider_named(std::string_view word) {
  static constexpr Provider kUnknown = {.advice = "see the plug-in's own instructions"};
  const auto found = std::find_if(kProviders.begin(), kProviders.end(),
                                  [&](const Provider& known) { return known.word == word; });
  return found == kProviders.end() ? kUnknown : *found;
}

Settings openvino_settings(const Setup& setup, bool is_plugin) {
  const std::string& device = setup.route.device;
  const char* type = device == "cpu" ? "CPU" : device == "gpu" ? "GPU" : "NPU";
  const char* precision = setup.precision == Precision::kFp32   ? "f32"
                          : setup.precision == Precision::kBf16 ? "bf16"
                                                                : "f16";
  // Left to itself it picks the narrowest precision that the device has, and every core.
  std::string config = fmt::format(R"("INFERENCE_PRECISION_HINT": "{}")", precision);
  if (device == "cpu") config += fmt::format(R"(, "INFERENCE_NUM_THREADS": "{}")", setup.threads);
  Settings settings = {{"load_config", fmt::format(R"({{"{}": {{{}}}}})", type, config)}};
  if (!is_plugin) settings["device_type"] = type;
  return settings;
}

Settings our_settings(const Setup& setup, bool is_plugin) {
  const std::string& word = setup.route.provider;
  const bool halved = setup.precision == Precision::kFp16;
  if (word == "openvino") return openvino_settings(setup, is_plugin);
  // TF32 keeps ten bits of each factor, which is not what fp32 promises.
  if (word == "cuda") return {{"use_tf32", "0"}};
  if (word == "tensorrt" && halved) return {{"trt_fp16_enable", "1"}};
  if (word == "tensorrt" && setup.precision == Precision::kBf16) return {{"trt_bf16_enable", "1"}};
  if (word == "migraphx" && halved) return {{"migraphx_fp16_enable", "1"}};
  if (word == "qnn") return {{"backend_type", "htp"}};
  return {};
}

}  // namespace

std::vector<Route> provider_routes() {
  std::vector<Route> routes;
  const auto add = [&](std::string_view device, std::string_view word) {
    if (!device.empty()) routes.push_back({std::string(device), std::string(word)});
  };
  for (const Provider& provider : kProviders) {
    for (const std::string_view device : provider.devices) add(device, provider.word);
  }
  for (const auto& [word, file] : find_libraries().plugins) {
    if (!provider_named(word).word.empty()) continue;
    for (const char* device : {"gpu", "npu", "cpu"}) add(device, word);
  }
  return routes;
}

std::string_view official_name(const Route& route) {
  return provider_named(route.provider).official_name;
}

std::string_view how_to_install(const Route& route) {
  return provider_named(route.provider).advice;
}

std::vector<Precision> precisions_of(const Route& route) {
  using enum Precision;
  const std::string& word = route.provider;
  if (word == "qnn" || route == Route{"npu", "openvino"}) return {kFp16};
  if (word == "migraphx" || route == Route{"gpu", "openvino"}) return {kFp32, kFp16};
  if (word == "tensorrt") return {kFp32, kFp16, kBf16};
  if (word == "openvino") return {kFp32, kBf16};
  return {kFp32};
}

bool compiles_each_shape(const Route& route) {
  return route.device == "npu" || route.provider == "tensorrt" || route.provider == "migraphx";
}

bool narrows_integers(const Route& route) {
  return route.provider == "openvino" || route.provider == "qnn";
}

bool runs_concurrently(const Route& route) {
  return route.provider == kOwnCpu || route.provider == "cuda" || route.provider == "openvino";
}

Settings provider_settings(const Setup& setup, bool is_plugin) {
  Settings settings = setup.settings;
  // The built-in OpenVINO refuses any number, even that of the device that it would take.
  const bool is_first = settings.contains("device_id") && settings.at("device_id") == "0";
  if (is_plugin || (is_first && setup.route.provider == "openvino")) settings.erase("device_id");
  settings.merge(our_settings(setup, is_plugin));
  return settings;
}

}  // namespace tapetum::ort
