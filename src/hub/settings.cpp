#include "hub/settings.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <initializer_list>

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "hub/folders.h"

namespace tapetum {
namespace {

namespace fs = std::filesystem;

/// The first of the variables that is not blank, trimmed; or an empty string.
std::string first_of(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    std::string value(trim(environment(name).value_or("")));
    if (!value.empty()) return value;
  }
  return {};
}

fs::path path_from(std::initializer_list<const char*> names, const fs::path& fallback) {
  const std::string value = first_of(names);
  return value.empty() ? fallback : expand_home(value);
}

fs::path hub_home() {
  // Some service managers set no HOME.
  const fs::path user_cache = path_from({"HOME"}, ".") / ".cache";
  return path_from({"HF_HOME"}, path_from({"XDG_CACHE_HOME"}, user_cache) / "huggingface");
}

int timeout_from(const char* name) {
  constexpr int64_t kDefault = 10;
  constexpr int64_t kLongest = 600;  // People set huge values, which overflow as milliseconds.
  const std::string text = first_of({name});
  int64_t seconds = kDefault;
  std::from_chars(text.data(), text.data() + text.size(), seconds);
  return static_cast<int>(seconds > 0 ? std::min(seconds, kLongest) : kDefault);
}

std::string token_from_file() {
  constexpr uint64_t kLongest = 64 << 10;
  const fs::path path = path_from({"HF_TOKEN_PATH"}, hub_home() / "token");
  // In a shared home the file may be someone else's, and public models need no token.
  if (!is_file(path) || access(path.c_str(), R_OK) != 0) return {};
  try {
    return std::string(trim(decode_text(read_file(path, kLongest), quote(path.native()))));
  } catch (const InputError& error) {
    fail<ModelError>("cannot use the hub token: {}", error.what());
  }
}

}  // namespace

HubSettings HubSettings::from_environment() {
  std::string endpoint = first_of({"HF_ENDPOINT"});
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return {
      .endpoint = endpoint.empty() ? "https://huggingface.co" : endpoint,
      .cache = path_from({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, hub_home() / "hub"),
      .offline = environment_flag("HF_HUB_OFFLINE") || environment_flag("TRANSFORMERS_OFFLINE"),
      .symlinks = !environment_flag("HF_HUB_DISABLE_SYMLINKS"),
      .metadata_timeout_s = timeout_from("HF_HUB_ETAG_TIMEOUT"),
      .download_timeout_s = timeout_from("HF_HUB_DOWNLOAD_TIMEOUT"),
      .ca_bundle = first_of({"CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"}),
      .ca_folder = first_of({"SSL_CERT_DIR"}),
  };
}

std::string hub_token() {
  if (environment_flag("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return {};
  std::string token = first_of({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  const bool from_file = token.empty();
  if (from_file) token = token_from_file();
  if (!std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    fail<ModelError>(
        "the hub token in {} holds a space, line break or non-ASCII character; copy it again",
        from_file ? "the token file" : "HF_TOKEN");
  }
  return token;
}

}  // namespace tapetum
