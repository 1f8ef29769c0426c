#pragma once

#include <cstdint>
#include <string>

#include "base/error.h"
#include "hub/http.h"

namespace tapetum {

/// A request to the hub that did not succeed.
class Refusal : public ModelError {
 public:
  enum class Cause : uint8_t {
    /// The hub is out of reach or will not let us in, which says nothing against the cache.
    kNoAccess,
    kNoRevision,
    kNoFile,
    /// A bare 404 for a file, as mirrors send. The repository or the commit may be what is missing.
    kProbablyNoFile,
  };

  Refusal(Cause cause, const std::string& message) : ModelError(message), cause_(cause) {}

  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

/// What a request was for.
struct Subject {
  std::string id;
  /// The address of the repository's page.
  std::string page;
  std::string revision;
  /// Empty if the request was about the whole repository.
  std::string file;
};

/// Puts a failed response into words, with what to try.
Refusal explain_refusal(const HttpResponse& response, const Subject& subject, bool has_token);

}  // namespace tapetum
