#include "server/label_studio/images.h"

#include <curl/curl.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "hub/url.h"
#include "server/message.h"

namespace tapetum::server::label_studio {
namespace {

/// With a final slash, so that references resolve beneath it.
std::string base_url(const Settings& settings) {
  const std::string& url = settings.label_studio_url;
  return resolve_url(url.ends_with('/') ? url : url + "/", "./");
}

[[noreturn]] void fail_upstream(std::string_view problem) {
  throw Refusal(
      502, "label_studio_failed",
      fmt::format("cannot get the image from Label Studio: {}; check LABEL_STUDIO_URL and "
                  "LABEL_STUDIO_API_KEY",
                  problem));
}

struct Download {
  uint64_t limit;
  const Cancellation* cancellation;
  std::string bytes;
  bool too_large = false;

  static size_t take(char* data, size_t /*one*/, size_t size, void* state) noexcept {
    auto& download = *static_cast<Download*>(state);
    download.too_large = download.bytes.size() + size > download.limit;
    if (download.too_large) return 0;
    try {
      download.bytes.append(data, size);
      return size;
    } catch (const std::bad_alloc&) {
      return 0;
    }
  }

  static int poll(void* state, curl_off_t, curl_off_t, curl_off_t, curl_off_t) noexcept {
    const Cancellation* cancellation = static_cast<Download*>(state)->cancellation;
    return cancellation != nullptr && cancellation->requested() ? 1 : 0;
  }
};

/// A GET, or with `json` a POST. Follows no redirect.
std::string ask(const std::string& url, const std::string& header, const std::string& json,
                const Settings& settings, const Cancellation* cancellation) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(
      started == CURLE_OK ? curl_easy_init() : nullptr, curl_easy_cleanup);
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(nullptr, header.c_str()), curl_slist_free_all);
  if (!handle || !headers) fail<Error>("cannot start libcurl");

  Download download = {settings.most_body_bytes, cancellation};
  CURL* curl = handle.get();
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  if (!json.empty()) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, json.c_str());
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(settings.idle_timeout_ms));
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, &Download::take);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &download);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, &Download::poll);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &download);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  const CURLcode code = curl_easy_perform(curl);

  throw_if_cancelled(cancellation);
  if (download.too_large) throw body_too_large(download.limit);
  if (code != CURLE_OK) fail_upstream(curl_easy_strerror(code));
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  if (status != 200) fail_upstream(fmt::format("it answered with status {}", status));
  return std::move(download.bytes);
}

/// A legacy token is sent as it is. A personal one is a JWT, which buys a short-lived token.
std::string authorization(const Settings& settings, const Cancellation* cancellation) {
  const std::string& token = settings.label_studio_token;
  if (std::count(token.begin(), token.end(), '.') != 2) return "Token " + token;
  const std::string reply =
      ask(base_url(settings) + "api/token/refresh/", "Content-Type: application/json",
          dump_json({{"refresh", token}}), settings, cancellation);
  try {
    return "Bearer " + printable(parse_json(reply, "").at("access").get<std::string>());
  } catch (const std::exception&) {
    fail_upstream("it gave no token");
  }
}

}  // namespace

void check_settings(const Settings& settings) {
  const std::string& url = settings.label_studio_url;
  if (!url.empty() && !origin_of(url)) {
    fail<InputError>("LABEL_STUDIO_URL must be like http://localhost:8080, not {}", quote(url));
  }
}

std::string address_of_image(const std::string& reference, const Settings& settings) {
  if (settings.label_studio_url.empty()) {
    throw Refusal(400, "label_studio_not_set",
                  "the task's image is a URL; start the server with LABEL_STUDIO_URL and "
                  "LABEL_STUDIO_API_KEY to let it read Label Studio's files");
  }
  const std::string base = base_url(settings);
  std::string address = resolve_url(base, percent_encode(reference, "!$&'()*+,/:;=?@[]%"));
  // An escaped ".." would outlast resolving, and only Label Studio's proxy would follow it.
  const bool climbs = percent_decode(address).find("../") != std::string::npos;
  for (const char* folder : {"data/upload/", "data/local-files", "storage-data/uploaded/"}) {
    if (!climbs && address.starts_with(base + folder)) return address;
  }
  throw Refusal(400, "foreign_image",
                fmt::format("the task's image {} is not an upload or a local file at "
                            "LABEL_STUDIO_URL, and nothing else is fetched",
                            quote(reference)));
}

std::string fetch_image(const std::string& address, const Settings& settings,
                        const Cancellation* cancellation) {
  return ask(address, "Authorization: " + authorization(settings, cancellation), "", settings,
             cancellation);
}

}  // namespace tapetum::server::label_studio
