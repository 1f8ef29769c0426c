#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/cancellation.h"
#include "hub/settings.h"

namespace tapetum {

struct HttpResponse {
  /// 0 if no answer came.
  int status = 0;
  /// Names are in lower case.
  std::map<std::string, std::string> headers;
  /// The body of a success, unless the request streamed it.
  std::string body;
  /// Why the exchange broke off; empty if it did not.
  std::string failure;
  /// The failure concerns certificates, so another attempt would end the same way.
  bool untrusted = false;

  /// Empty if absent.
  std::string header(const std::string& name) const;
  bool succeeded() const { return failure.empty() && status / 100 == 2; }
  bool redirects() const {
    return failure.empty() && status / 100 == 3 && headers.contains("location");
  }
};

struct HttpRequest {
  std::string url;
  bool head_only = false;
  /// Asks for the body from this byte on.
  uint64_t offset = 0;
  /// Takes the body of a success as it arrives. May throw.
  std::function<void(const HttpResponse& response, std::string_view bytes)> on_body;
};

/// Makes one request at a time over connections that it keeps open. Follows no redirects.
class HttpClient {
 public:
  HttpClient(HubSettings settings, const Cancellation* cancellation);

  /// `token` is sent unless it is empty. Throws only Cancelled, and what `on_body` throws.
  HttpResponse send(const HttpRequest& request, const std::string& token);

 private:
  void configure(const HttpRequest& request, const std::string& token);

  HubSettings settings_;
  const Cancellation* cancellation_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace tapetum
