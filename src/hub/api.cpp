#include "hub/api.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "hub/names.h"
#include "hub/pause.h"
#include "hub/url.h"

namespace tapetum {
namespace {

std::optional<uint64_t> leading_number(std::string_view text) {
  uint64_t number = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number);
  return result.ec == std::errc() ? std::optional(number) : std::nullopt;
}

std::string bare_etag(std::string_view etag) {
  if (etag.starts_with("W/")) etag.remove_prefix(2);
  if (etag.size() >= 2 && etag.starts_with('"') && etag.ends_with('"')) {
    etag = etag.substr(1, etag.size() - 2);
  }
  return to_lower(etag);
}

/// Null unless the body is JSON.
Json json_in(const HttpResponse& response) {
  try {
    return parse_json(response.body, "the answer");
  } catch (const InputError&) {
    return nullptr;
  }
}

std::string string_at(const Json& object, const char* key) {
  const auto field = object.find(key);
  return field != object.end() && field->is_string() ? field->get<std::string>() : std::string();
}

/// The target of rel="next" in a Link header, or an empty string.
std::string next_page(const std::string& links) {
  const size_t relation = links.find("rel=\"next\"");
  if (relation == std::string::npos) return {};
  const size_t begin = links.rfind('<', relation) + 1;
  return links.substr(begin, links.find('>', begin) - begin);
}

/// Where in the file a response's body starts. A server may ignore the range that was asked for.
std::optional<uint64_t> body_offset(const HttpResponse& response) {
  constexpr std::string_view kUnit = "bytes ";
  if (response.status != 206) return 0;
  const std::string range = response.header("content-range");
  return range.starts_with(kUnit) ? leading_number(range.substr(kUnit.size())) : std::nullopt;
}

std::string page_path(RepositoryKind kind, const std::string& id) {
  return kind == RepositoryKind::kModel ? "/" + id : fmt::format("/{}/{}", plural_of(kind), id);
}

}  // namespace

HubApi::HubApi(std::string id, const RepositoryOptions& options, const HubSettings& settings,
               Observer observer)
    : id_(std::move(id)),
      kind_(options.kind),
      retry_(options.retry),
      endpoint_(settings.endpoint),
      observer_(std::move(observer)),
      http_(settings, observer_.cancellation) {}

std::string HubApi::commit_of(const std::string& revision, Patience patience) {
  const Json answer = json_in(get(api_url("revision", revision), revision, patience));
  std::string commit = string_at(answer, "sha");
  if (!is_sha1(commit)) fail_nonsense("names no valid commit");
  return commit;
}

std::vector<RepositoryFile> HubApi::list(const std::string& commit, Patience patience) {
  constexpr int kMostPages = 10'000;  // Of a thousand files each.
  std::vector<RepositoryFile> files;
  std::string url = api_url("tree", commit) + "?recursive=true";
  for (int pages = 0; pages < kMostPages; ++pages) {
    const HttpResponse response = get(url, commit, patience);
    const Json entries = json_in(response);
    if (!entries.is_array()) fail_nonsense("is not a list of files");
    for (const Json& entry : entries) {
      if (string_at(entry, "type") != "file") continue;
      std::string name = string_at(entry, "path");
      const auto size = entry.find("size");
      if (!stays_inside_folder(name) || size == entry.end() || !size->is_number_unsigned()) {
        fail_nonsense("lists " + quote(name) + " without a valid name and size");
      }
      files.push_back({std::move(name), size->get<uint64_t>()});
    }
    const std::string next = next_page(response.header("link"));
    if (next.empty()) return files;
    url = resolve_url(url, next);
  }
  fail_nonsense("is a list without end");
}

RemoteFile HubApi::describe(const std::string& commit, const std::string& name, Patience patience) {
  const HttpResponse response = persist(commit, name, patience, [&] {
    return follow_redirects({.url = file_url(commit, name), .head_only = true});
  });
  const auto linked_or = [&](const char* linked, const char* own) {
    return response.header(response.headers.contains(linked) ? linked : own);
  };
  std::string etag = bare_etag(linked_or("x-linked-etag", "etag"));
  const std::optional<uint64_t> size = leading_number(linked_or("x-linked-size", "content-length"));
  if (response.header("x-repo-commit") != commit) fail_nonsense("is not for commit " + commit);
  if (!is_sha1(etag) && !is_sha256(etag)) fail_nonsense("has no hash to verify " + quote(name));
  if (!size) fail_nonsense("has no size for " + quote(name));
  return {commit, name, std::move(etag), *size};
}

void HubApi::download(const RemoteFile& file, PartialFile& partial) {
  const auto attempt = [&] {
    bool started = false;
    const auto on_body = [&](const HttpResponse& response, std::string_view bytes) {
      if (!std::exchange(started, true)) {
        const std::optional<uint64_t> offset = body_offset(response);
        if (!offset || *offset > partial.size()) fail_nonsense("is not the range asked for");
        partial.truncate(*offset);
      }
      if (bytes.size() > file.size - partial.size()) {
        partial.truncate(0);
        fail_nonsense("is longer than " + quote(file.name) + " should be");
      }
      partial.append(bytes);
      if (partial.size() < file.size) observer_.progress(file.name, partial.size(), file.size);
    };
    // Every attempt starts at the hub, because the addresses that it redirects to expire.
    HttpResponse response = follow_redirects(
        {.url = file_url(file.commit, file.name), .offset = partial.size(), .on_body = on_body});
    if (partial.size() == file.size) return HttpResponse{.status = 200};
    if (response.succeeded()) response.failure = "the download ended early";
    return response;
  };

  if (partial.size() == file.size) return;
  observer_.progress(file.name, partial.size(), file.size);
  // An attempt that gets further than any before it is not held against the retries.
  for (uint64_t furthest = partial.size(); partial.size() < file.size; furthest = partial.size()) {
    persist(file.commit, file.name, Patience::kRetry, [&] {
      const HttpResponse response = attempt();
      return partial.size() > furthest ? HttpResponse{.status = 206} : response;
    });
  }
}

std::string HubApi::api_url(std::string_view question, const std::string& revision) const {
  return fmt::format("{}/api/{}/{}/{}/{}", endpoint_, plural_of(kind_), id_, question,
                     percent_encode(revision));
}

std::string HubApi::file_url(const std::string& commit, const std::string& name) const {
  return fmt::format("{}{}/resolve/{}/{}", endpoint_, page_path(kind_, id_), commit,
                     percent_encode(name, "/"));
}

HttpResponse HubApi::send(const HttpRequest& request) {
  const std::optional<std::string> hub = origin_of(endpoint_);
  if (!hub) fail<ModelError>("HF_ENDPOINT is not an address such as https://huggingface.co");
  const std::optional<std::string> target = origin_of(request.url);
  if (!target) fail_nonsense("leads to an address that is not http or https");
  if (!token_) token_ = hub_token();
  return http_.send(request, target == hub ? *token_ : std::string());
}

HttpResponse HubApi::follow_redirects(HttpRequest request) {
  constexpr int kMostRedirects = 10;
  std::map<std::string, std::string> about_the_file;
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    HttpResponse response = send(request);
    // The hub describes a file as it redirects. The storage behind it has other tags, or none.
    for (const char* name : {"x-repo-commit", "x-linked-etag", "x-linked-size"}) {
      if (response.headers.contains(name)) about_the_file.emplace(name, response.header(name));
    }
    if (response.redirects() && request.head_only && about_the_file.size() == 3) {
      return {.status = 200, .headers = std::move(about_the_file)};
    }
    if (!response.redirects()) {
      for (const auto& [name, value] : about_the_file) response.headers[name] = value;
      return response;
    }
    request.url = resolve_url(request.url, response.header("location"));
  }
  fail_nonsense("redirects without end");
}

HttpResponse HubApi::get(const std::string& url, const std::string& revision, Patience patience) {
  return persist(revision, "", patience, [&] { return follow_redirects({.url = url}); });
}

HttpResponse HubApi::persist(const std::string& revision, const std::string& file,
                             Patience patience, FunctionRef<HttpResponse()> attempt) {
  for (int retries = 0;; ++retries) {
    HttpResponse response = attempt();
    if (response.succeeded()) {
      has_answered_ = true;
      return response;
    }
    if (patience == Patience::kTryOnce || !worth_retrying(response, retries)) {
      // The origin, unlike the endpoint, cannot hold a password.
      std::string site = origin_of(endpoint_).value_or("");
      if (site.ends_with(":443")) site.resize(site.rfind(':'));
      throw explain_refusal(response, {id_, site + page_path(kind_, id_), revision, file},
                            !token_.value_or("").empty());
    }
    const int wait_ms = retry_.first_wait_ms << std::min(retries, 3);
    if (retries == 2) observer_.warn("the hub is not answering properly; still trying");
    pause_for(wait_ms, observer_.cancellation);
  }
}

bool HubApi::worth_retrying(const HttpResponse& response, int retries_so_far) const {
  constexpr std::array kPassingStatuses = {408, 429, 500, 502, 503, 504};
  if (retries_so_far >= retry_.retries || response.untrusted) return false;
  // Silence from the start most likely means no network, which the user should hear of soon.
  if (response.status == 0 && !has_answered_) return retries_so_far == 0;
  return !response.failure.empty() || std::ranges::count(kPassingStatuses, response.status) > 0;
}

void HubApi::fail_nonsense(std::string_view fault) const {
  throw Refusal(Refusal::Cause::kNoAccess,
                fmt::format("the hub's answer about {} {}; check HF_ENDPOINT, and whether a proxy "
                            "or a sign-in page is in the way",
                            quote(id_), fault));
}

}  // namespace tapetum
