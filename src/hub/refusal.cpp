#include "hub/refusal.h"

#include "base/text.h"

namespace tapetum {
namespace {

std::string explain_broken_exchange(const HttpResponse& response, const std::string& id) {
  return fmt::format(
      "cannot reach the hub for {}: {}; {}", id, printable(response.failure),
      response.untrusted
          ? "point CURL_CA_BUNDLE at the certificates that your network uses"
          : "check the connection, any proxy and HF_ENDPOINT, or name a local folder");
}

std::string explain_no_access(const HttpResponse& response, const Subject& subject,
                              bool has_token) {
  const std::string id = quote(subject.id);
  const std::string code = response.header("x-error-code");
  const std::string message = response.header("x-error-message");
  if (!response.failure.empty()) return explain_broken_exchange(response, id);
  if (code == "GatedRepo") {
    return fmt::format(
        "{} is gated{}; ask for access at {}, and then log in with `hf auth login` or set HF_TOKEN "
        "to that account's token",
        id, has_token ? ", and your token has no access to it" : "", printable(subject.page));
  }
  if (response.status == 401 && has_token && message.starts_with("Invalid credentials")) {
    return fmt::format(
        "the hub rejected your token when asked for {}; renew or remove the one in HF_TOKEN or "
        "the token file",
        id);
  }
  // The hub does not tell strangers whether a private repository exists.
  if (code == "RepoNotFound" || response.status == 401 || response.status == 404) {
    return fmt::format("{} does not exist on the hub or is private; check the spelling, or {}", id,
                       has_token ? "that your token may read it" : "set HF_TOKEN");
  }
  const char* advice =
      response.status == 429   ? "wait a few minutes, or set HF_TOKEN for a higher rate limit"
      : response.status >= 500 ? "try again later"
                               : "check the id, your token, any proxy and HF_ENDPOINT";
  return fmt::format("the hub answered with HTTP status {}{} when asked for {}; {}",
                     response.status, message.empty() ? "" : " and " + quote(message), id, advice);
}

}  // namespace

Refusal explain_refusal(const HttpResponse& response, const Subject& subject, bool has_token) {
  using enum Refusal::Cause;
  const std::string code = response.header("x-error-code");
  if (code == "RevisionNotFound") {
    return {kNoRevision,
            fmt::format("{} has no revision {}; give a branch, a tag or a commit from {}",
                        quote(subject.id), quote(subject.revision), printable(subject.page))};
  }
  const bool bare_404 = code.empty() && response.status == 404;
  if (!subject.file.empty() && (code == "EntryNotFound" || bare_404)) {
    return {
        bare_404 ? kProbablyNoFile : kNoFile,
        fmt::format("{} has no file {} at commit {}; see what it holds at {}", quote(subject.id),
                    quote(subject.file), subject.revision, printable(subject.page))};
  }
  if (bare_404 && subject.revision != "main") {
    return {kNoAccess, fmt::format("the hub has no {} at revision {}; check both",
                                   quote(subject.id), quote(subject.revision))};
  }
  return {kNoAccess, explain_no_access(response, subject, has_token)};
}

}  // namespace tapetum
