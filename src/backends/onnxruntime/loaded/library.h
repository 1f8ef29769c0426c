#pragma once

#include <onnxruntime_c_api.h>

#include <memory>
#include <string>
#include <vector>

#include "base/error.h"

/// ONNX Runtime's C API, loaded once for the process and never unloaded.
namespace tapetum::ort {

/// Something is not installed. Whoever knows what was wanted adds the advice.
class Missing : public ModelError {
 public:
  using ModelError::ModelError;
};

/// Both throw Missing if the library cannot be loaded, and try again when next called.
const OrtApi& api();
OrtEnv* environment_handle();

/// Takes over a call's status, and throws Error with its message unless the call succeeded.
void check(OrtStatus* status);

/// Whether the library was built with the provider of that official name.
bool has_provider(std::string_view name);
/// Loads the plug-in for that word of --ep, and lists its devices. Null if there is none to load.
const std::vector<const OrtEpDevice*>* plugin_devices(const std::string& word);

struct Release {
  void operator()(OrtSession* object) const { api().ReleaseSession(object); }
  void operator()(OrtSessionOptions* object) const { api().ReleaseSessionOptions(object); }
  void operator()(OrtRunOptions* object) const { api().ReleaseRunOptions(object); }
  void operator()(OrtIoBinding* object) const { api().ReleaseIoBinding(object); }
  void operator()(OrtValue* object) const { api().ReleaseValue(object); }
  void operator()(OrtMemoryInfo* object) const { api().ReleaseMemoryInfo(object); }
  void operator()(OrtTensorTypeAndShapeInfo* object) const {
    api().ReleaseTensorTypeAndShapeInfo(object);
  }
  void operator()(OrtCUDAProviderOptionsV2* object) const {
    api().ReleaseCUDAProviderOptions(object);
  }
  void operator()(OrtTensorRTProviderOptionsV2* object) const {
    api().ReleaseTensorRTProviderOptions(object);
  }
};

template <class T>
using Owned = std::unique_ptr<T, Release>;

/// Calls a function of the API whose last parameter receives a T, and returns that.
template <class T, class Function, class... Arguments>
T ask(Function function, Arguments... arguments) {
  T answer{};
  check(function(arguments..., &answer));
  return answer;
}

/// The same, for a function that makes an object.
template <class T, class Function, class... Arguments>
Owned<T> make(Function function, Arguments... arguments) {
  return Owned<T>(ask<T*>(function, arguments...));
}

}  // namespace tapetum::ort
