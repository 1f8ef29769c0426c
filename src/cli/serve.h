#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "cli/commands.h"
#include "server/handler.h"

namespace tapetum::cli {

inline constexpr const char* kServeExamples =
    R"(With TAPETUM_API_KEY set, requests need "Authorization: Bearer KEY". LABEL_STUDIO_URL and
LABEL_STUDIO_API_KEY let it read a Label Studio's images. SIGTERM finishes the work and exits.

Examples:
  tapetum serve
  curl localhost:20000/predict -F image=@cat.jpg -F 'prompts=[{"points": [[220, 150]]}]'
  tapetum serve --host 0.0.0.0 --named tiny=facebook/sam2.1-hiera-tiny --named base=./sam-base
  tapetum serve dist/tapetum-sam --profile cpu --detach)";

struct ServeArguments {
  server::Settings settings;
  /// Each --named: a name, and its model.
  std::vector<std::pair<std::string, std::string>> named;
  bool port_is_given = false;
  /// A bundle, or a model in place of -m. May be empty.
  std::string subject;
  std::string profile;
  bool detach = false;
};

using ServeFlag = Flag;

/// The flags that only `serve` has. They write to `arguments`.
std::vector<ServeFlag> serve_flags(ServeArguments& arguments);

/// All that `serve` was asked.
struct ServeRequest {
  ServeArguments arguments;
  CommonArguments common;
  /// What `stop` knows it by, its own name first. Empty unless it serves a bundle.
  std::vector<std::string> names;
};

/// Turns a subject into a model. For a bundle, this sets the profile's variables.
ServeRequest resolve_subject(ServeRequest request);

/// The handler and its log, for any transport. Nothing is loaded yet.
class Serving {
 public:
  Serving(const ServeRequest& request, Console& console);

  const server::Settings& settings() const { return settings_; }
  const server::Log& log() const { return log_; }
  server::Handler& handler() { return handler_; }

 private:
  ModelOptions reporting_to_log(const CommonArguments& common, Console& console);

  /// Requests are logged from other threads while one reports on loading.
  std::mutex console_mutex_;
  server::Settings settings_;
  server::Log log_;
  server::Handler handler_;
};

/// Returns once the console's cancellation is requested and every request has its reply; or, to
/// the parent of a detached server, once that is ready.
ExitCode run_serve(const ServeArguments& arguments, const CommonArguments& common,
                   Console& console);

}  // namespace tapetum::cli
