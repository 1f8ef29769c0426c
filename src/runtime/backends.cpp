#include "runtime/backends.h"

#include <algorithm>
#include <mutex>

#include "backends/cpu/backend.h"
#include "backends/onnxruntime/backend.h"
#include "backends/tenstorrent/backend.h"
#include "base/environment.h"
#include "base/text.h"

namespace tapetum {
namespace {

constexpr std::string_view kEvery = "all";

struct Registry {
  std::mutex mutex;
  /// In the order that they are asked.
  std::vector<std::shared_ptr<const Backend>> backends = {
      cpu::make_backend(),
      ort::make_backend(),
      tenstorrent::make_backend(),
  };
};

/// Never destroyed: a back end may belong to a library or an interpreter that is gone by then.
Registry& registry() {
  static auto* const kept = new Registry;
  return *kept;
}

std::vector<std::shared_ptr<const Backend>> registered_backends() {
  const std::lock_guard lock(registry().mutex);
  return registry().backends;
}

/// The options' words in the routes' spelling. An empty one leaves the choice open.
Route wanted_route(const SessionOptions& options) {
  Route wanted{to_lower(trim(options.device)), to_lower(trim(options.provider))};
  std::erase(wanted.provider, '_');
  if (wanted.provider == "auto") wanted.provider.clear();
  if (constexpr std::string_view kSuffix = "executionprovider";
      wanted.provider.ends_with(kSuffix) && wanted.provider != kSuffix) {
    wanted.provider.resize(wanted.provider.size() - kSuffix.size());
  }
  if (wanted.device.empty() && wanted.provider != kEvery) {
    wanted.device = to_lower(trim(environment("TAPETUM_DEVICE").value_or("")));
  }
  if (wanted.device == "auto") wanted.device.clear();
  if (wanted.device.empty() && wanted.provider.empty()) wanted.device = "cpu";
  return wanted;
}

std::vector<BackendRoute> routes_of(const std::shared_ptr<const Backend>& backend,
                                    const Route& wanted) {
  const auto suits = [](const std::string& word, const std::string& name) {
    return word.empty() || word == kEvery || word == name;
  };
  std::vector<BackendRoute> found;
  for (const Route& route : backend->routes()) {
    if (suits(wanted.device, route.device) && suits(wanted.provider, route.provider)) {
      found.push_back({backend, route});
    }
  }
  return found;
}

/// The different values of one of the words, among the routes that suit `wanted`.
std::vector<std::string> words_among(const Route& wanted, std::string Route::*word) {
  std::vector<std::string> words;
  for (const auto& backend : registered_backends()) {
    for (const BackendRoute& found : routes_of(backend, wanted)) {
      if (std::count(words.begin(), words.end(), found.route.*word) == 0) {
        words.push_back(found.route.*word);
      }
    }
  }
  return words;
}

[[noreturn]] void refuse_unknown(const SessionOptions& options, const Route& wanted) {
  const std::string_view origin = options.device.empty() ? " (from TAPETUM_DEVICE)" : "";
  if (wanted.device == kEvery || words_among({wanted.device, ""}, &Route::device).empty()) {
    fail<InputError>("there is no back end for device {}{}; use {}",
                     quote(options.device.empty() ? wanted.device : options.device), origin,
                     join(words_among({}, &Route::device)));
  }
  const std::vector<std::string> devices = words_among({"", wanted.provider}, &Route::device);
  if (wanted.provider == kEvery || devices.empty()) {
    fail<InputError>("there is no execution provider {}; use {}", quote(options.provider),
                     join(words_among({wanted.device, ""}, &Route::provider)));
  }
  fail<InputError>("the execution provider {} does not run on device {}{}; it runs on {}",
                   quote(options.provider), quote(wanted.device), origin, join(devices));
}

}  // namespace

void register_backend(std::shared_ptr<const Backend> backend) {
  const std::lock_guard lock(registry().mutex);
  for (auto& known : registry().backends) {
    if (known->name() != backend->name()) continue;
    known = std::move(backend);
    return;
  }
  registry().backends.push_back(std::move(backend));
}

void warm_up_devices(const Cancellation* cancellation) {
  for (const auto& backend : registered_backends()) backend->warm_up(cancellation);
}

std::vector<BackendRoute> matching_routes(const SessionOptions& options) {
  const Route wanted = wanted_route(options);
  std::vector<BackendRoute> all;
  for (const auto& backend : registered_backends()) {
    for (BackendRoute& found : routes_of(backend, wanted)) all.push_back(std::move(found));
  }
  return all;
}

BackendRoute choose_route(const SessionOptions& options) {
  const Route wanted = wanted_route(options);
  if (wanted.device == kEvery || wanted.provider == kEvery) refuse_unknown(options, wanted);
  std::vector<std::string> obstacles;
  std::vector<std::string> providers;
  // One back end at a time, so that the CPU never waits for another's library to load.
  for (const auto& backend : registered_backends()) {
    for (const BackendRoute& found : routes_of(backend, wanted)) {
      obstacles.push_back(backend->obstacle(found.route));
      if (obstacles.back().empty()) return found;
      providers.push_back(found.route.provider);
    }
  }
  if (obstacles.empty()) refuse_unknown(options, wanted);
  if (!wanted.provider.empty()) {
    fail<InputError>("cannot use the execution provider {}: {}", quote(options.provider),
                     obstacles.front());
  }
  std::string reasons = obstacles.front();
  if (obstacles.size() > 1) {
    reasons = "none of its providers works here";
    for (size_t i = 0; i < obstacles.size(); ++i) {
      reasons += fmt::format("\n  {}: {}", providers[i], obstacles[i]);
    }
  }
  fail<InputError>("cannot use device {}{}: {}", quote(wanted.device),
                   options.device.empty() ? " (from TAPETUM_DEVICE)" : "", reasons);
}

}  // namespace tapetum
