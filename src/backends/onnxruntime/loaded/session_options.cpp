#include "backends/onnxruntime/loaded/session_options.h"

#include "backends/onnxruntime/providers.h"
#include "base/number_text.h"
#include "base/text.h"

namespace tapetum::ort {
namespace {

/// Settings as the C API takes them.
struct Pairs {
  explicit Pairs(Settings given) : settings(std::move(given)) {
    for (const auto& [key, value] : settings) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
  }

  Settings settings;
  std::vector<const char*> keys;
  std::vector<const char*> values;
};

void add_built_in(OrtSessionOptions* options, const Setup& setup) {
  const Pairs pairs(provider_settings(setup, false));
  const auto with_pairs = [&](auto function, auto... leading) {
    check(function(leading..., pairs.keys.data(), pairs.values.data(), pairs.keys.size()));
  };
  if (setup.route.provider == "cuda") {
    const auto cuda = make<OrtCUDAProviderOptionsV2>(api().CreateCUDAProviderOptions);
    with_pairs(api().UpdateCUDAProviderOptions, cuda.get());
    check(api().SessionOptionsAppendExecutionProvider_CUDA_V2(options, cuda.get()));
  } else if (setup.route.provider == "tensorrt") {
    const auto tensorrt = make<OrtTensorRTProviderOptionsV2>(api().CreateTensorRTProviderOptions);
    with_pairs(api().UpdateTensorRTProviderOptions, tensorrt.get());
    check(api().SessionOptionsAppendExecutionProvider_TensorRT_V2(options, tensorrt.get()));
  } else {
    const std::string name(official_name(setup.route));
    with_pairs(api().SessionOptionsAppendExecutionProvider, options, name.c_str());
  }
}

size_t device_index(const Settings& settings) {
  const auto given = settings.find("device_id");
  if (given == settings.end()) return 0;
  if (const auto index = parse_exactly<size_t>(given->second)) return *index;
  fail<Error>("device_id must be 0 or more, not {}", quote(given->second));
}

void add_plugin(OrtSessionOptions* options, const Setup& setup,
                std::vector<const OrtEpDevice*> devices) {
  const std::string& kind = setup.route.device;
  const OrtHardwareDeviceType type = kind == "gpu"   ? OrtHardwareDeviceType_GPU
                                     : kind == "npu" ? OrtHardwareDeviceType_NPU
                                                     : OrtHardwareDeviceType_CPU;
  std::erase_if(devices, [&](const OrtEpDevice* device) {
    // WebGPU finds its own adapter, whichever device it is listed under.
    if (setup.route.provider == "webgpu") return false;
    // OpenVINO lists each device again under "….AUTO", which picks a device by itself.
    const std::string_view name = api().EpDevice_EpName(device);
    return api().HardwareDevice_Type(api().EpDevice_Device(device)) != type ||
           name.find('.') != std::string_view::npos;
  });
  if (devices.empty()) fail<Error>("the provider finds no {} that it can use", kind);
  const size_t index = device_index(setup.settings);
  if (index >= devices.size()) {
    fail<Error>("device_id must be below {}, the number of the provider's devices", devices.size());
  }
  const Pairs pairs(provider_settings(setup, true));
  check(api().SessionOptionsAppendExecutionProvider_V2(options, environment_handle(),
                                                       &devices[index], 1, pairs.keys.data(),
                                                       pairs.values.data(), pairs.keys.size()));
}

}  // namespace

Owned<OrtSessionOptions> session_options(const Setup& setup) {
  environment_handle();  // Providers log as soon as they are added.
  auto options = make<OrtSessionOptions>(api().CreateSessionOptions);
  check(api().SetIntraOpNumThreads(options.get(), setup.threads));
  // Each session has threads of its own, which must not spin while the next network runs.
  check(api().AddSessionConfigEntry(options.get(), "session.force_spinning_stop", "1"));
  check(api().AddSessionConfigEntry(options.get(), "session.record_ep_graph_assignment_info", "1"));
  if (setup.route.provider == kOwnCpu) return options;

  if (has_provider(official_name(setup.route))) {
    add_built_in(options.get(), setup);
  } else if (const auto* devices = plugin_devices(setup.route.provider)) {
    add_plugin(options.get(), setup, *devices);
  } else {
    fail<Missing>("ONNX Runtime has no {} provider", setup.route.provider);
  }
  return options;
}

}  // namespace tapetum::ort
