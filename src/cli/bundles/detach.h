#pragma once

#include <string>

#include "base/descriptor.h"
#include "cli/console.h"
#include "cli/exit_code.h"

namespace tapetum::cli {

/// Splits the process in two. The child goes on as the server, with no terminal and its output in
/// a log. It must be made before any thread is.
class Detachment {
 public:
  explicit Detachment(std::string name);

  bool is_server() const { return child_ == 0; }

  /// In the server, once it is ready.
  void announce(const std::string& url);
  /// In the parent: shows the log until the server is ready, and says where it is. If the server
  /// ends first, its exit code is returned.
  ExitCode await(Console& console, bool json);

 private:
  std::string name_;
  std::string log_;
  Descriptor pipe_;
  pid_t child_ = 0;
};

}  // namespace tapetum::cli
