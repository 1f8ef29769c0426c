#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tapetum::server {

/// A body up to this size is no burden, and is taken whatever else the server holds.
inline constexpr uint64_t kSmallBodyBytes = 64 << 10;

/// What the operator chooses; docs/serving.md explains each.
struct Settings {
  std::string host = "127.0.0.1";
  /// 0 takes any free one.
  int port = 20000;
  std::vector<std::string> allowed_hosts;
  std::vector<std::string> cors_origins;
  /// Empty if none is needed.
  std::string api_key;

  uint64_t cache_bytes = uint64_t{512} << 20;
  /// In each of the scheduler's queues.
  int most_queued = 64;
  /// Leaves room under the usual limit of 1024 open files.
  int most_connections = 512;
  uint64_t most_body_bytes = uint64_t{64} << 20;
  int64_t most_pixels = 120'000'000;
  int idle_timeout_ms = 30'000;

  /// The only place that the server ever fetches from; empty for none.
  std::string label_studio_url;
  std::string label_studio_token;
};

}  // namespace tapetum::server
