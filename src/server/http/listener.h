#pragma once

#include <memory>
#include <string>

#include "server/handler.h"
#include "server/settings.h"

namespace tapetum::server {

/// Carries HTTP/1.1 between sockets and a handler, on one thread of its own that never computes.
class Listener {
 public:
  /// Starts to accept. Throws InputError for a bad address, and Error if it cannot be had.
  Listener(const Settings& settings, Handler& handler);
  /// Drains.
  ~Listener();  // NOLINT(bugprone-exception-escape)

  int port() const;
  /// As in "http://127.0.0.1:20000".
  std::string url() const;

  /// Accepts no more connections, and returns when each request on those it has is answered.
  void drain();

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace tapetum::server
