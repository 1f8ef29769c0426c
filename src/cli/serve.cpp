#include "cli/serve.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <thread>

#include "base/environment.h"
#include "base/text.h"
#include "cli/numbers.h"
#include "models/catalog/catalog.h"
#include "models/common/service.h"
#include "models/sam/sam.h"
#include "server/handler.h"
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

std::vector<server::NamedModel> models_to_serve(const ServeArguments& arguments,
                                                const ModelOptions& common) {
  std::vector<server::NamedModel> models;
  const auto add = [&](const std::string& name, const ModelOptions& model) {
    models.push_back(
        {name, [model](const ServiceOptions& options) { return load_service(model, options); }});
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

}  // namespace

std::vector<ServeFlag> serve_flags(ServeArguments& arguments) {
  constexpr uint64_t kMebibyte = uint64_t{1} << 20;
  server::Settings& settings = arguments.settings;
  return {
      {"--named", "NAME=MODEL", "Serve this at /models/NAME; may be repeated",
       [&](const std::string& text) { arguments.named.push_back(split_named_model(text)); }, true},
      {"--host", "ADDRESS", "Where to listen (default: 127.0.0.1, this machine alone)",
       [&](const std::string& host) { settings.host = host; }},
      counting_flag("--port", "0 takes a free one", settings.port, 0, 65535),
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

void run_serve(const ServeArguments& arguments, const CommonArguments& common, Console& console) {
  resolve_placement(common.model.session);
  const server::Settings settings = settings_with_environment(arguments.settings);

  // Requests are logged from other threads while this one reports on loading.
  std::mutex console_mutex;
  const server::Log log = {.write =
                               [&](std::string_view line) {
                                 const std::lock_guard lock(console_mutex);
                                 console.log(line);
                               },
                           .json = common.json,
                           .only_failures = console.quiet()};
  ModelOptions model = common.model;
  model.observer.on_warning = [&](const std::string& message) { log.say("warning: " + message); };
  model.observer.on_progress = [&](std::string_view what, uint64_t done, uint64_t total) {
    const std::lock_guard lock(console_mutex);
    if (!common.json) console.progress(what, done, total);
  };

  server::Handler handler(settings, models_to_serve(arguments, model), log);
  console.expect_stop();
  server::Listener listener(settings, handler);
  log.say(fmt::format("Listening on {}", listener.url()));
  if (!server::is_loopback(settings.host) && settings.api_key.empty()) {
    log.say("warning: anyone who reaches this port can use it; TAPETUM_API_KEY asks for a key");
  }
  const Cancellation* stop = console.cancellation();
  try {
    handler.load(stop);
    log.say(fmt::format("Application startup complete. Open {}", listener.url()));
    // A signal handler can set a flag, but cannot wake a thread.
    while (stop == nullptr || !stop->requested()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  } catch (const Cancelled&) {
    // Being stopped while loading is no failure either.
  }
  log.say("Finishing the requests that were accepted");
  listener.drain();
  log.say("Stopped");
}

}  // namespace tapetum::cli
