#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/access.h"
#include "server/log.h"
#include "server/message.h"
#include "server/settings.h"

namespace tapetum {
class Service;
struct ServiceOptions;
}  // namespace tapetum

namespace tapetum::server {

struct Exchange;
struct Route;
struct Site;

struct NamedModel {
  std::string name;
  std::function<std::unique_ptr<Service>(const ServiceOptions& options)> load;
};

/// Letters and digits and, after the first, any of "._-".
bool is_plain_name(std::string_view name);

/// Answers HTTP requests, and knows nothing of sockets. Any number of threads may use it at once.
/// Every response that it gives has been logged and counted.
class Handler {
 public:
  /// Loads nothing yet, but already answers. Throws InputError for bad settings or names.
  Handler(const Settings& settings, std::vector<NamedModel> models, Log log);
  /// Waits for the requests in hand.
  ~Handler();

  /// Loads and warms the models. Until then the server is alive, but not ready.
  void load(const Cancellation* cancellation);
  /// Makes the server unready for good. Requests are still answered.
  void begin_drain();

  /// Returns when no request is in hand.
  void wait_until_idle();

  /// Calls `reply` once, at once or from another thread. It must not throw.
  void handle(Request request, std::function<void(Response)> reply);

  /// The response that a request is sure to get whatever its body, which then need not be read.
  std::optional<Response> screen(const Request& head);
  /// The response to a request that the transport could not take.
  Response refuse(const Request& head, const Refusal& refusal);
  /// Whether it asks after the server's health, which is worth answering under any load.
  static bool is_probe(const Request& head);

 private:
  const Route& admit(Exchange& exchange) const;
  Response conclude(Exchange& exchange, const std::exception_ptr& failure);

  std::vector<NamedModel> models_;
  Access access_;
  Log log_;
  std::unique_ptr<Site> site_;
};

}  // namespace tapetum::server
