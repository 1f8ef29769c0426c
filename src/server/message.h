#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/cancellation.h"
#include "base/json.h"
#include "base/stopwatch.h"

/// HTTP's messages, whatever carries them.
namespace tapetum::server {

struct Request {
  std::string method;
  /// As it was sent: percent-encoded, and perhaps with a query.
  std::string target;
  /// Names are in lower case, and the values of a repeated one are joined by commas.
  std::map<std::string, std::string, std::less<>> headers;
  std::string body;
  /// The client's address, for the log.
  std::string peer;
  Stopwatch age;
  /// The transport requests this when the client leaves.
  std::shared_ptr<Cancellation> cancellation = std::make_shared<Cancellation>();

  /// Empty if absent.
  std::string_view header(std::string_view name) const;
  std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
};

struct Response {
  int status = 200;
  /// Without those that frame the message, such as Content-Length.
  std::map<std::string, std::string> headers;
  std::string body;
};

/// Parses a request's JSON, whose values take far more memory than their text.
class BodyParser {
 public:
  /// Throws InputError, naming `source`; InputTooLarge once all its texts hold too many values.
  Json parse(std::string_view text, std::string_view source = "the body");

 private:
  int64_t values_ = 0;
};

Response json_response(const Json& body, int status = 200);

/// A failure that knows its HTTP status.
class Refusal : public Error {
 public:
  Refusal(int http_status, std::string error_code, const std::string& message)
      : Error(message), status(http_status), code(std::move(error_code)) {}

  int status;
  /// For programs, as in "queue_full".
  std::string code;
};

Refusal body_too_large(uint64_t limit);

/// What the client is told of any exception.
Refusal refusal_for(const std::exception_ptr& failure);

}  // namespace tapetum::server
