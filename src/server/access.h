#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/message.h"
#include "server/settings.h"

namespace tapetum::server {

/// Whether a name or address, without its port, can only mean this machine.
bool is_loopback(std::string_view host);

/// Who may call. A web page on any site can make a browser send requests to this machine, and
/// the Host and Origin headers are what give it away.
class Access {
 public:
  /// Throws InputError for a malformed host or origin.
  explicit Access(const Settings& settings);

  /// Each throws a Refusal.
  void check_host(const Request& request) const;
  void check_origin(const Request& request) const;
  void check_key(const Request& request) const;

  /// Whether the request comes from one of the other sites that the settings allow.
  bool is_allowed_cross_origin(const Request& request) const;
  /// Tells the browser so, if it does.
  void add_cors_headers(const Request& request, Response& response) const;

 private:
  bool checks_host_;
  std::vector<std::string> hosts_;
  bool any_origin_ = false;
  std::vector<std::string> origins_;
  /// Hashes are compared, so that the time taken says nothing of the key. Empty without one.
  std::string key_hash_;
};

}  // namespace tapetum::server
