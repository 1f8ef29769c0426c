#pragma once

#include <functional>
#include <latch>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/descriptor.h"

namespace tapetum::test {

struct Request {
  std::string method;
  std::string target;
  /// Names are in lower case.
  std::map<std::string, std::string> headers;
};

struct Reply {
  /// 0 hangs up without answering.
  int status = 200;
  std::map<std::string, std::string> headers;
  std::string body;
  /// Hangs up after this many bytes of the body.
  size_t cut_after = std::string::npos;
  /// Goes silent there instead, until the client gives up.
  bool stalls = false;
};

/// Answers one request at a time on a free loopback port.
class MockServer {
 public:
  using Handler = std::function<Reply(const Request&)>;

  explicit MockServer(Handler handler);
  MockServer(const MockServer&) = delete;
  MockServer& operator=(const MockServer&) = delete;
  ~MockServer();

  const std::string& url() const { return url_; }
  /// The requests since the last call.
  std::vector<Request> take_requests();
  /// From now on `tamper` may change each reply before it is sent.
  void on_reply(std::function<void(const Request&, Reply&)> tamper);

 private:
  void answer(const Descriptor& connection);

  Handler handler_;
  std::function<void(const Request&, Reply&)> tamper_;
  std::vector<Request> requests_;
  std::mutex mutex_;
  Descriptor listener_;
  std::string url_;
  std::latch started_{1};
  std::thread thread_;
};

/// A hub whose every repository holds `files` at kCommit. As on the real one, small files redirect
/// within the hub, and weights redirect to storage at another origin.
class MockHub {
 public:
  static constexpr const char* kCommit = "0123456789abcdef0123456789abcdef01234567";

  explicit MockHub(std::map<std::string, std::string> files);

  /// The hash by which the hub knows a file.
  std::string etag(const std::string& name) const;

 private:
  Reply answer(const Request& request) const;
  Reply resolve(const std::string& commit, const std::string& name) const;
  Reply serve(const Request& request) const;

  const std::map<std::string, std::string> files_;

 public:
  // Last, so that they stop before the files go.
  MockServer storage;
  MockServer server;
};

}  // namespace tapetum::test
