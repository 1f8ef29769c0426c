#include "server/log.h"

#include <fmt/core.h>

#include <array>
#include <ctime>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace tapetum::server {
namespace {

std::string timestamp() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  tm parts{};
  std::array<char, 32> seconds{};
  std::strftime(seconds.data(), seconds.size(), "%FT%T", gmtime_r(&now.tv_sec, &parts));
  return fmt::format("{}.{:03}Z", seconds.data(), now.tv_nsec / 1'000'000);
}

/// In quotes wherever it could be mistaken for more than one value.
std::string logged_value(const Json& value) {
  if (!value.is_string()) return dump_json(value);
  const auto& text = value.get_ref<const std::string&>();
  const bool plain = !text.empty() && text.find_first_of(" \"=\\") == std::string::npos;
  return plain ? text : dump_json(value);
}

}  // namespace

void Log::say(std::string_view message) const {
  if (json) return record({{"message", message}});
  write(fmt::format("{} {}", timestamp(), printable(message)));
}

void Log::record(const Json& fields) const {
  std::string line = timestamp();
  Json object = {{"time", line}};
  for (const auto& [key, value] : fields.items()) {
    const Json& safe = object[key] =
        value.is_string() ? Json(printable(value.get_ref<const std::string&>())) : value;
    line += fmt::format(" {}={}", key, logged_value(safe));
  }
  write(json ? dump_json(object) : line);
}

}  // namespace tapetum::server
