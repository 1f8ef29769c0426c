#include "cli/serve.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>

#include "base/environment.h"
#include "base/files.h"
#include "base/text.h"
#include "bundles/manifest.h"
#include "cli/bundles/detach.h"
#include "cli/bundles/launch.h"
#include "cli/bundles/running.h"
#include "cli/numbers.h"
#include "hub/folders.h"
#include "models/bevformer/files.h"
#include "models/catalog/catalog.h"
#include "models/common/service.h"
#include "models/ptv3/ptv3.h"
#include "models/sam/sam.h"
#include "server/http/listener.h"

namespace tapetum::cli {
namespace {

/// A whole number from `least` to `most`, which counts in `unit`s of `target`.
template <class Number>
ServeFlag counting_flag(const char* name, const char* help, Number& target, int least, int most,
                        Number unit = 1) {
  const auto take = [=, &target](const std::string& text) {
    const int count = parse_integer(name, text);
    if (count < least || count > most) {
      fail<InputError>("{} must be from {} to {}, not {}", name, least, most, count);
    }
    target = count * unit;
  };
  return {name, "N", fmt::format("{} (default: {})", help, target / unit), take};
}

std::pair<std::string, std::string> split_named_model(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals + 1 == text.size()) {
    fail<InputError>("--named {} must be NAME=MODEL, as in tiny={}", quote(text),
                     Sam::kDefaultModel);
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

/// The last part of its id or path, as far as a URL can hold it.
std::string served_name(const ModelOptions& model) {
  std::filesystem::path path(model.model.empty() && model.graphs.empty() ? Sam::kDefaultModel
                                                                         : model.model);
  if (!path.has_filename()) path = path.parent_path();
  return server::is_plain_name(path.filename().native()) ? path.filename().native() : "model";
}

/// A published model is replaced by the folder in its variable, as in the libraries.
ModelOptions with_local_weights(ModelOptions model) {
  for (const auto& [id, variable] :
       {std::pair(PTv3::kDefaultModel, "PTV3_WEIGHTS_DIR"),
        std::pair(bevformer::kDefaultModel, bevformer::kWeightsVariable)}) {
    const auto folder = environment(variable);
    if (!folder || to_lower(model.model) != to_lower(id)) continue;
    if (!is_folder(expand_home(*folder))) {
      fail<ModelError>("{} {} is not a folder", variable, quote(*folder));
    }
    model.model = *folder;
  }
  return model;
}

std::vector<server::NamedModel> models_to_serve(const ServeArguments& arguments,
                                                const ModelOptions& common) {
  std::vector<server::NamedModel> models;
  const auto add = [&](const std::string& name, const ModelOptions& model) {
    models.push_back({name, [model](const ServiceOptions& options) {
                        return load_service(with_local_weights(model), options);
                      }});
  };
  if (arguments.named.empty() || !common.model.empty() || !common.graphs.empty()) {
    add(served_name(common), common);
  }
  for (const auto& [name, id] : arguments.named) {
    ModelOptions model = common;
    model.model = id;
    model.graphs.clear();
    add(name, model);
  }
  if (models.size() > 1 && !common.revision.empty()) {
    fail<InputError>("--revision is one model's; to pin several, pull each and name its folder");
  }
  return models;
}

server::Settings settings_with_environment(server::Settings settings) {
  // A secret that came from a file often ends in a newline.
  const auto read = [](const char* name) {
    return std::string(trim(environment(name).value_or("")));
  };
  settings.api_key = read("TAPETUM_API_KEY");
  if (settings.api_key.empty() && environment("TAPETUM_API_KEY")) {
    fail<InputError>("TAPETUM_API_KEY is only spaces; give it a key, or unset it");
  }
  settings.label_studio_url = read("LABEL_STUDIO_URL");
  settings.label_studio_token = read("LABEL_STUDIO_API_KEY");
  return settings;
}

/// Bundles tend to name the same port, so one takes the next that is free unless it is told which.
std::unique_ptr<server::Listener> listen(const ServeRequest& request, Serving& serving) {
  constexpr int kPortsTried = 100;
  server::Settings settings = serving.settings();
  const bool may_move = !request.names.empty() && !request.arguments.port_is_given;
  const int last = may_move ? std::min(settings.port + kPortsTried - 1, 65535) : settings.port;
  for (;; ++settings.port) {
    try {
      return std::make_unique<server::Listener>(settings, serving.handler());
    } catch (const Error&) {
      if (settings.port == last) throw;
    }
  }
}

void serve_until_stopped(const ServeRequest& request, Console& console,
                         std::optional<Detachment>& detachment) {
  Serving serving(request, console);
  const server::Log& log = serving.log();
  console.expect_stop();
  const std::unique_ptr<server::Listener> listener = listen(request, serving);
  log.say(fmt::format("Listening on {}", listener->url()));
  if (!server::is_loopback(serving.settings().host) && serving.settings().api_key.empty()) {
    log.say("warning: anyone who reaches this port can use it; TAPETUM_API_KEY asks for a key");
  }
  const Cancellation* stop = console.cancellation();
  try {
    serving.handler().load(stop);
    log.say(fmt::format("Application startup complete. Open {}", listener->url()));
    if (detachment) detachment->announce(listener->url());
    // A signal handler can set a flag, but cannot wake a thread.
    while (stop == nullptr || !stop->requested()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  } catch (const Cancelled&) {
    // Being stopped while loading is no failure either.
  }
  log.say("Finishing the requests that were accepted");
  listener->drain();
  log.say("Stopped");
}

}  // namespace

std::vector<ServeFlag> serve_flags(ServeArguments& arguments) {
  constexpr uint64_t kMebibyte = uint64_t{1} << 20;
  server::Settings& settings = arguments.settings;
  ServeFlag port = counting_flag("--port", "0 takes a free one", settings.port, 0, 65535);
  port.take = [&arguments, set = port.take](const std::string& text) {
    set(text);
    arguments.port_is_given = true;
  };
  return {
      {"--profile", "NAME", "One of the bundle's profiles (default: its own choice)",
       [&](const std::string& name) { arguments.profile = name; }},
      {"--named", "NAME=MODEL", "Serve this at /models/NAME; may be repeated",
       [&](const std::string& text) { arguments.named.push_back(split_named_model(text)); }, true},
      {"--host", "ADDRESS", "Where to listen (default: 127.0.0.1, this machine alone)",
       [&](const std::string& host) { settings.host = host; }},
      port,
      {"--allow-host", "NAME", "A name that clients may call this server by; may be repeated",
       [&](const std::string& name) { settings.allowed_hosts.push_back(name); }, true},
      {"--cors-origin", "ORIGIN", "A site whose pages may call it, or *; may be repeated",
       [&](const std::string& origin) { settings.cors_origins.push_back(origin); }, true},
      counting_flag("--cache-mib", "Memory for encoded images", settings.cache_bytes, 0, 1 << 22,
                    kMebibyte),
      counting_flag("--max-queue", "Requests that may wait in each queue", settings.most_queued, 1,
                    100'000),
      counting_flag("--max-connections", "Open at once", settings.most_connections, 1, 100'000),
      counting_flag("--max-body-mib", "The largest request", settings.most_body_bytes, 1, 2047,
                    kMebibyte),
      counting_flag("--max-megapixels", "The largest image", settings.most_pixels, 1, 250,
                    int64_t{1'000'000}),
      counting_flag("--idle-timeout", "Seconds that a client may be silent",
                    settings.idle_timeout_ms, 1, 86'400, 1000)};
}

ServeRequest resolve_subject(ServeRequest request) {
  ServeArguments& arguments = request.arguments;
  ModelOptions& model = request.common.model;
  std::optional<bundles::Bundle> bundle;
  if (!arguments.subject.empty()) {
    if (!model.model.empty() || !model.graphs.empty()) {
      fail<InputError>("give either {} or -m, not both", quote(arguments.subject));
    }
    model.model = arguments.subject;
    bundle = bundles::find_bundle(model.model, {model.revision, model.offline}, model.observer);
  }
  if (!bundle) {
    if (!arguments.profile.empty()) fail<InputError>("--profile needs a bundle to choose from");
    return request;
  }
  if (!arguments.named.empty()) fail<InputError>("a bundle is served alone; leave out --named");
  const bundles::Profile& profile = bundle->profile(arguments.profile);
  if (!bundles::is_our_app(bundle->app)) {
    model.observer.warn("serving the bundle's weights with Tapetum; its own code is not run");
  }
  take_weights(*bundle, model);
  enter_profile(*bundle, profile, model);
  if (profile.port && !arguments.port_is_given) arguments.settings.port = *profile.port;
  request.names = {bundle->name + '-' + profile.name, bundle->name, arguments.subject,
                   bundle->folder};
  return request;
}

Serving::Serving(const ServeRequest& request, Console& console)
    : settings_(settings_with_environment(request.arguments.settings)),
      log_{.write =
               [this, &console](std::string_view line) {
                 const std::lock_guard lock(console_mutex_);
                 console.log(line);
               },
           .json = request.common.json,
           .only_failures = console.quiet()},
      handler_(settings_,
               models_to_serve(request.arguments, reporting_to_log(request.common, console)),
               log_) {}

ModelOptions Serving::reporting_to_log(const CommonArguments& common, Console& console) {
  ModelOptions model = common.model;
  model.observer.on_warning = [this](const std::string& message) {
    log_.say("warning: " + message);
  };
  model.observer.on_progress = [this, &console](std::string_view what, uint64_t done,
                                                uint64_t total) {
    const std::lock_guard lock(console_mutex_);
    if (!log_.json) console.progress(what, done, total);
  };
  return model;
}

ExitCode run_serve(const ServeArguments& arguments, const CommonArguments& common,
                   Console& console) {
  ServeRequest request = resolve_subject({arguments, common});
  std::vector<std::string> names = request.names;
  std::optional<Detachment> detachment;
  if (arguments.detach) {
    if (names.empty()) {
      const ModelOptions& model = request.common.model;
      names = {models_to_serve(arguments, model).front().name, model.model};
      if (!server::is_plain_name(names.front())) names.front() = "model";
      std::erase(names, "");
    }
    // Before a device's library is loaded, whose threads and handles a fork would break.
    detachment.emplace(names.front());
    if (!detachment->is_server()) return detachment->await(console, common.json);
    console.leave_terminal();
  }
  const Descriptor enrolment = names.empty() ? Descriptor() : enrol_server(names.front(), names);
  if (!request.names.empty()) take_launch_variables(request.common.model);
  resolve_placement(request.common.model.session);
  serve_until_stopped(request, console, detachment);
  return kDone;
}

}  // namespace tapetum::cli
