#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "hub/http.h"
#include "hub/partial_file.h"
#include "hub/refusal.h"
#include "hub/repository.h"

namespace tapetum {

struct RemoteFile {
  std::string commit;
  std::string name;
  /// The hash of the contents: SHA-256, or git's SHA-1.
  std::string etag;
  uint64_t size = 0;
};

/// A caller that can fall back on the cache does not wait for retries.
enum class Patience : uint8_t { kTryOnce, kRetry };

/// The hub's protocol, for one repository. Throws Refusal when a request fails or
/// an answer makes no sense. Commits, hashes and names that it returns are safe to use in paths.
class HubApi {
 public:
  HubApi(std::string id, const RepositoryOptions& options, const HubSettings& settings,
         Observer observer);

  std::string commit_of(const std::string& revision, Patience patience);
  std::vector<RepositoryFile> list(const std::string& commit, Patience patience);
  RemoteFile describe(const std::string& commit, const std::string& name, Patience patience);
  /// Fetches what `partial` lacks, and reports progress.
  void download(const RemoteFile& file, PartialFile& partial);

  /// Whether any request has had a proper answer.
  bool has_answered() const { return has_answered_; }

 private:
  std::string api_url(std::string_view question, const std::string& revision) const;
  std::string file_url(const std::string& commit, const std::string& name) const;
  HttpResponse send(const HttpRequest& request);
  HttpResponse follow_redirects(HttpRequest request);
  HttpResponse get(const std::string& url, const std::string& revision, Patience patience);
  HttpResponse persist(const std::string& revision, const std::string& file, Patience patience,
                       FunctionRef<HttpResponse()> attempt);
  bool worth_retrying(const HttpResponse& response, int retries_so_far) const;
  [[noreturn]] void fail_nonsense(std::string_view fault) const;

  std::string id_;
  RepositoryKind kind_;
  RetryPolicy retry_;
  std::string endpoint_;
  Observer observer_;
  HttpClient http_;
  std::optional<std::string> token_;
  bool has_answered_ = false;
};

}  // namespace tapetum
