#include "hub/url.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <memory>

#include "base/number_text.h"
#include "base/text.h"

namespace tapetum {
namespace {

/// Parses with the library that makes the requests, so that both see the same host.
class ParsedUrl {
 public:
  /// A second call follows a reference from the first address.
  bool set(const std::string& url) {
    return curl_url_set(handle_.get(), CURLUPART_URL, url.c_str(), 0) == CURLUE_OK;
  }

  std::string get(CURLUPart part, unsigned flags = 0) const {
    char* text = nullptr;
    if (curl_url_get(handle_.get(), part, &text, flags) != CURLUE_OK) return {};
    return std::unique_ptr<char, decltype(&curl_free)>(text, curl_free).get();
  }

 private:
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> handle_{curl_url(), curl_url_cleanup};
};

bool is_unreserved(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
         c == '.' || c == '_' || c == '~';
}

}  // namespace

std::string percent_encode(std::string_view text, std::string_view keep) {
  std::string encoded;
  for (const char c : text) {
    if (is_unreserved(c) || keep.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const bool may_escape = text.size() >= 3 && text[0] == '%';
    const auto byte =
        may_escape ? parse_exactly<unsigned char>(text.substr(1, 2), 16) : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text[0];
    text.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

std::optional<std::string> origin_of(const std::string& url) {
  ParsedUrl parsed;
  if (!parsed.set(url)) return std::nullopt;
  const std::string scheme = parsed.get(CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") return std::nullopt;
  return fmt::format("{}://{}:{}", scheme, to_lower(parsed.get(CURLUPART_HOST)),
                     parsed.get(CURLUPART_PORT, CURLU_DEFAULT_PORT));
}

std::string resolve_url(const std::string& base, const std::string& reference) {
  ParsedUrl parsed;
  return parsed.set(base) && parsed.set(reference) ? parsed.get(CURLUPART_URL) : std::string();
}

}  // namespace tapetum
