#include "base/environment.h"

#include <cstdlib>

#include "base/text.h"

namespace tapetum {

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

bool environment_flag(const char* name) {
  const std::string value = to_lower(trim(environment(name).value_or("")));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

}  // namespace tapetum
