#pragma once

#include <functional>
#include <string_view>

#include "base/json.h"

namespace tapetum::server {

/// Makes one line of each event, which starts with the time.
struct Log {
  /// Takes a line without its end, from any thread.
  std::function<void(std::string_view line)> write;
  /// In place of key=value.
  bool json = false;
  /// Leaves out the requests, but for those that the server failed.
  bool only_failures = false;

  void say(std::string_view message) const;
  /// `fields` is an object of strings and numbers. No string can start a line or forge a field.
  void record(const Json& fields) const;
};

}  // namespace tapetum::server
