#include "hub/http.h"

#include <curl/curl.h>

#include <array>
#include <charconv>
#include <exception>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "hub/folders.h"

namespace tapetum {
namespace {

/// The state of one request, shared with the library's callbacks.
struct Exchange {
  const HttpRequest& request;
  const Cancellation* cancellation;
  HttpResponse response;
  std::exception_ptr exception;

  void take_header(std::string_view line) {
    if (line.starts_with("HTTP/")) {
      response = {};  // Forgets any interim answer.
      const std::string_view code = line.substr(line.find(' ') + 1);
      std::from_chars(code.data(), code.data() + code.size(), response.status);
    } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      response.headers[to_lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
  }

  void take_body(std::string_view bytes) {
    constexpr size_t kLongestKept = size_t{64} << 20;
    throw_if_cancelled(cancellation);
    if (!response.succeeded()) return;
    if (request.on_body) return request.on_body(response, bytes);
    if (response.body.size() + bytes.size() > kLongestKept) {
      fail<ModelError>("the hub's answer is longer than {}; check HF_ENDPOINT",
                       format_bytes(kLongestKept));
    }
    response.body += bytes;
  }
};

/// Exceptions must not pass through C, so one stops the transfer and is rethrown after it.
template <void (Exchange::*kTake)(std::string_view)>
size_t deliver(char* data, size_t /*one*/, size_t size, void* state) noexcept {
  auto& exchange = *static_cast<Exchange*>(state);
  try {
    (exchange.*kTake)({data, size});
    return size;
  } catch (...) {
    exchange.exception = std::current_exception();
    return 0;
  }
}

int poll_cancellation(void* state, curl_off_t, curl_off_t, curl_off_t, curl_off_t) noexcept {
  const Cancellation* cancellation = static_cast<Exchange*>(state)->cancellation;
  return cancellation != nullptr && cancellation->requested() ? 1 : 0;
}

/// A libcurl that travels in a wheel expects certificates where the system that built it had them.
void find_system_certificates(CURL* curl) {
  const char* expected = curl_version_info(CURLVERSION_NOW)->cainfo;
  if (expected == nullptr || is_file(expected)) return;
  // Debian and Arch; Fedora and Red Hat, old and new; SUSE; Alpine.
  for (const char* bundle :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem",
        "/etc/ssl/cert.pem"}) {
    if (!is_file(bundle)) continue;
    curl_easy_setopt(curl, CURLOPT_CAINFO, bundle);
    return;
  }
}

CURL* new_handle() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURL* handle = started == CURLE_OK ? curl_easy_init() : nullptr;
  if (handle == nullptr) fail<Error>("cannot start libcurl");
  return handle;
}

}  // namespace

std::string HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string() : found->second;
}

HttpClient::HttpClient(HubSettings settings, const Cancellation* cancellation)
    : settings_(std::move(settings)),
      cancellation_(cancellation),
      handle_(nullptr, curl_easy_cleanup) {}

void HttpClient::configure(const HttpRequest& request, const std::string& token) {
  constexpr long kBufferBytes = 512L << 10;
  const long timeout =
      request.on_body ? settings_.download_timeout_s : settings_.metadata_timeout_s;
  CURL* curl = handle_.get();
  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_NOBODY, request.head_only ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, fmt::format("tapetum/{}", version()).c_str());
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "identity");  // Sizes and ranges are the file's.
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, kBufferBytes);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, timeout);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, timeout);
  if (request.offset > 0) {
    curl_easy_setopt(curl, CURLOPT_RANGE, fmt::format("{}-", request.offset).c_str());
  }
  if (!token.empty()) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token.c_str());
  }
  find_system_certificates(curl);
  // The library reads the proxy variables itself, but not these.
  if (!settings_.ca_folder.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAPATH, settings_.ca_folder.c_str());
  }
  if (!settings_.ca_bundle.empty()) {
    const CURLoption option = is_folder(settings_.ca_bundle) ? CURLOPT_CAPATH : CURLOPT_CAINFO;
    curl_easy_setopt(curl, option, settings_.ca_bundle.c_str());
  }
}

HttpResponse HttpClient::send(const HttpRequest& request, const std::string& token) {
  throw_if_cancelled(cancellation_);
  // Not before now, so that a cached model does not wait for TLS to start up.
  if (!handle_) handle_.reset(new_handle());
  configure(request, token);

  CURL* curl = handle_.get();
  Exchange exchange{.request = request, .cancellation = cancellation_};
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, &deliver<&Exchange::take_header>);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, &deliver<&Exchange::take_body>);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, &poll_cancellation);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  const CURLcode code = curl_easy_perform(curl);
  curl_easy_reset(curl);  // The handle outlives the locals that it was just given.

  if (exchange.exception) std::rethrow_exception(exchange.exception);
  if (code != CURLE_OK) {
    throw_if_cancelled(cancellation_);
    exchange.response.failure = detail[0] != '\0' ? detail.data() : curl_easy_strerror(code);
    exchange.response.untrusted =
        code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
  }
  return std::move(exchange.response);
}

}  // namespace tapetum
