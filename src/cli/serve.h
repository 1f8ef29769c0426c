#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "cli/commands.h"
#include "server/settings.h"

namespace tapetum::cli {

inline constexpr const char* kServeExamples =
    R"(With TAPETUM_API_KEY set, requests need "Authorization: Bearer KEY". LABEL_STUDIO_URL and
LABEL_STUDIO_API_KEY let it read a Label Studio's images. SIGTERM finishes the work and exits.

Examples:
  tapetum serve
  curl localhost:20000/predict -F image=@cat.jpg -F 'prompts=[{"points": [[220, 150]]}]'
  tapetum serve --host 0.0.0.0 --named tiny=facebook/sam2.1-hiera-tiny --named base=./sam-base)";

struct ServeArguments {
  server::Settings settings;
  /// Each --named: a name, and its model.
  std::vector<std::pair<std::string, std::string>> named;
};

struct ServeFlag {
  std::string name;
  std::string placeholder;
  std::string help;
  /// Throws InputError for a bad value.
  std::function<void(const std::string& value)> take;
  bool repeats = false;
};

/// The flags that only `serve` has. They write to `arguments`.
std::vector<ServeFlag> serve_flags(ServeArguments& arguments);

/// Returns once the console's cancellation is requested and every request has its reply.
void run_serve(const ServeArguments& arguments, const CommonArguments& common, Console& console);

}  // namespace tapetum::cli
