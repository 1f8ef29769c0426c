#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/cancellation.h"

namespace tapetum {

/// How the library, which never prints, keeps its caller informed. Every part may be absent.
struct Observer {
  /// `done` of `total` bytes of `what` have arrived. The last call has done == total.
  std::function<void(std::string_view what, uint64_t done, uint64_t total)> on_progress;
  std::function<void(const std::string& message)> on_warning;
  const Cancellation* cancellation = nullptr;

  void progress(std::string_view what, uint64_t done, uint64_t total) const {
    if (on_progress) on_progress(what, done, total);
  }

  void warn(const std::string& message) const {
    if (on_warning) on_warning(message);
  }
};

}  // namespace tapetum
