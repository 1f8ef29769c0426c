#include "backends/onnxruntime/loaded/library.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <span>
#include <utility>

#include "backends/onnxruntime/libraries.h"
#include "base/environment.h"
#include "base/text.h"

namespace tapetum::ort {
namespace {

/// The first that tells which nodes a provider took.
constexpr uint32_t kApiVersion = 24;

const OrtApi& load_api() {
  const std::string found = find_libraries().runtime;
  if (found.empty() && environment("TAPETUM_ONNXRUNTIME")) {
    throw Missing("TAPETUM_ONNXRUNTIME does not lead to a libonnxruntime.so");
  }
  // Its builds otherwise report their use to their makers.
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);
  void* library = dlopen(found.empty() ? "libonnxruntime.so.1" : found.c_str(), RTLD_NOW);
  if (library == nullptr && found.empty()) throw Missing("ONNX Runtime is not installed");
  if (library == nullptr) fail<Missing>("ONNX Runtime does not load: {}", printable(dlerror()));
  const auto entry = reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library, "OrtGetApiBase"));
  if (entry == nullptr) fail<Missing>("{} is not ONNX Runtime", quote(found));
  // An older library would print its own complaint if it were asked.
  const std::string_view version = entry()->GetVersionString();
  if (version.starts_with("1.") && std::strtoul(version.data() + 2, nullptr, 10) < kApiVersion) {
    fail<Missing>("ONNX Runtime {} is older than 1.{}", version, kApiVersion);
  }
  const OrtApi* table = entry()->GetApi(kApiVersion);
  if (table == nullptr) fail<Missing>("ONNX Runtime {} lacks API {}", version, kApiVersion);
  return *table;
}

/// The library never prints, but a provider that cannot start tells only the log why.
thread_local std::string last_logged;

void keep_log_line(void*, OrtLoggingLevel, const char*, const char*, const char*,
                   const char* line) {
  last_logged = line;
}

std::vector<const OrtEpDevice*> all_devices() {
  const OrtEpDevice* const* devices = nullptr;
  const auto count = ask<size_t>(api().GetEpDevices, environment_handle(), &devices);
  return {devices, devices + count};
}

}  // namespace

const OrtApi& api() {
  static const OrtApi& table = load_api();
  return table;
}

OrtEnv* environment_handle() {
  static auto* const handle = ask<OrtEnv*>(api().CreateEnvWithCustomLogger, keep_log_line, nullptr,
                                           ORT_LOGGING_LEVEL_ERROR, "tapetum");
  return handle;
}

void check(OrtStatus* status) {
  if (status == nullptr) return;
  std::string message(trim(api().GetErrorMessage(status)));
  api().ReleaseStatus(status);
  const std::string logged = std::exchange(last_logged, {});
  if (message.starts_with("Failed to load provider") && !logged.empty()) message = trim(logged);
  std::replace(message.begin(), message.end(), '\n', ' ');
  // Its own checks begin with a source file and a C++ signature, which would bury the cause.
  for (const std::string_view preamble : {" was false. ", "[OpenVINO-EP] ", "[OpenVINO] "}) {
    const size_t at = message.rfind(preamble);
    if (at != std::string::npos) message.erase(0, at + preamble.size());
  }
  throw Error(printable(message));
}

bool has_provider(std::string_view name) {
  char** names = nullptr;
  const auto count = ask<int>(api().GetAvailableProviders, &names);
  const bool found = std::find(names, names + count, name) != names + count;
  check(api().ReleaseAvailableProviders(names, count));
  return found;
}

const std::vector<const OrtEpDevice*>* plugin_devices(const std::string& word) {
  static std::mutex mutex;
  static std::map<std::string, std::vector<const OrtEpDevice*>> registered;
  const std::lock_guard lock(mutex);
  if (const auto known = registered.find(word); known != registered.end()) return &known->second;
  const Libraries libraries = find_libraries();
  const auto file = libraries.plugins.find(word);
  if (file == libraries.plugins.end()) return nullptr;

  const std::vector<const OrtEpDevice*> before = all_devices();
  check(api().RegisterExecutionProviderLibrary(environment_handle(), word.c_str(),
                                               file->second.c_str()));
  std::vector<const OrtEpDevice*> added = all_devices();
  std::erase_if(added, [&](const OrtEpDevice* device) {
    return std::count(before.begin(), before.end(), device) > 0;
  });
  return &(registered[word] = std::move(added));
}

}  // namespace tapetum::ort
