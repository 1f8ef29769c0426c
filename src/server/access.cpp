#include "server/access.h"

#include <arpa/inet.h>

#include <algorithm>

#include "base/text.h"
#include "hub/etag.h"
#include "hub/url.h"
#include "media/base64.h"

namespace tapetum::server {
namespace {

std::string without_brackets(std::string_view host) {
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  return std::string(bracketed ? host.substr(1, host.size() - 2) : host);
}

bool is_address(std::string_view host) {
  in6_addr ignored{};
  const std::string text = without_brackets(host);
  return inet_pton(AF_INET, text.c_str(), &ignored) == 1 ||
         inet_pton(AF_INET6, text.c_str(), &ignored) == 1;
}

/// In lower case, without the port or a final dot.
std::string host_name(std::string_view authority) {
  const size_t last = authority.find_last_not_of("0123456789");
  if (last != std::string_view::npos && authority[last] == ':') {
    authority = authority.substr(0, last);
  }
  if (authority.ends_with('.')) authority.remove_suffix(1);
  return to_lower(authority);
}

bool is_listed(const std::vector<std::string>& list, std::string_view item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

/// A bearer token or, for clients that can send nothing else, Basic's password.
std::string offered_key(std::string_view authorization) {
  const size_t space = authorization.find(' ');
  if (space == std::string_view::npos) return "";
  const std::string scheme = to_lower(authorization.substr(0, space));
  const std::string_view credentials = trim(authorization.substr(space));
  if (scheme != "basic") return std::string(scheme == "bearer" ? credentials : "");
  try {
    const std::string pair = decode_base64(credentials);
    return pair.substr(pair.find(':') + 1);
  } catch (const InputError&) {
    return "";
  }
}

}  // namespace

bool is_loopback(std::string_view host) {
  return to_lower(host) == "localhost" || without_brackets(host) == "::1" ||
         (host.starts_with("127.") && is_address(host));
}

Access::Access(const Settings& settings)
    : checks_host_((is_loopback(settings.host) || !settings.allowed_hosts.empty()) &&
                   !is_listed(settings.allowed_hosts, "*")),
      hosts_{"localhost", to_lower(settings.host)},
      key_hash_(settings.api_key.empty() ? "" : sha256_of_text(settings.api_key)) {
  for (const std::string& host : settings.allowed_hosts) {
    if (host != "*" && host.find_first_of("/,* ") != std::string::npos) {
      fail<InputError>("--allow-host {} must be one name, as in sam.example.com", quote(host));
    }
    hosts_.push_back(host_name(host));
  }
  for (const std::string& origin : settings.cors_origins) {
    if (origin == "*") {
      any_origin_ = true;
    } else if (const auto normal = origin_of(origin)) {
      origins_.push_back(*normal);
    } else {
      fail<InputError>("--cors-origin {} must be like https://app.example.com, or *",
                       quote(origin));
    }
  }
}

void Access::check_host(const Request& request) const {
  const std::string name = host_name(request.header("host"));
  // Only a name can be pointed at this machine by a stranger, and probes call by address.
  if (!checks_host_ || name.empty() || is_address(name) || is_listed(hosts_, name)) return;
  throw Refusal(403, "host_not_allowed",
                fmt::format("the Host {} is not one of this server's names; --allow-host adds one",
                            quote(name)));
}

void Access::check_origin(const Request& request) const {
  const std::string origin = to_lower(request.header("origin"));
  const std::string host = to_lower(request.header("host"));
  // The browser's own word holds even behind a proxy that rewrites Host.
  const bool same = origin == "http://" + host || origin == "https://" + host ||
                    request.header("sec-fetch-site") == "same-origin";
  if (origin.empty() || same || is_allowed_cross_origin(request)) return;
  throw Refusal(403, "origin_not_allowed",
                fmt::format("pages from the Origin {} may not call this server; --cors-origin "
                            "allows a site",
                            quote(origin)));
}

void Access::check_key(const Request& request) const {
  if (key_hash_.empty()) return;
  const std::string key = offered_key(request.header("authorization"));
  if (sha256_of_text(key) == key_hash_) return;
  throw Refusal(401, "unauthorized",
                fmt::format("the API key is {}; send the header Authorization: Bearer KEY",
                            key.empty() ? "missing" : "wrong"));
}

bool Access::is_allowed_cross_origin(const Request& request) const {
  const std::string origin(request.header("origin"));
  if (origin.empty()) return false;
  return any_origin_ || is_listed(origins_, origin_of(origin).value_or(""));
}

void Access::add_cors_headers(const Request& request, Response& response) const {
  if (any_origin_ || !origins_.empty()) response.headers["Vary"] = "Origin";
  if (!is_allowed_cross_origin(request)) return;
  response.headers["Access-Control-Allow-Origin"] =
      any_origin_ ? "*" : printable(request.header("origin"));
  response.headers["Access-Control-Expose-Headers"] =
      "Inference-Header-Content-Length, Retry-After, Server-Timing, X-Request-Id";
}

}  // namespace tapetum::server
