#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace tapetum::server {

/// Counts requests and their stages, in Prometheus's text format. Safe to use from many threads.
/// Labels come from the server's own names, never from a request, so they need no escaping.
class Metrics {
 public:
  void count_request(std::string_view route, int status, double ms);
  void count_stage(std::string_view model, std::string_view stage, double ms);

  std::string text() const;

 private:
  /// From a cached click to a large encoder behind a full queue.
  static constexpr std::array kBoundsSeconds = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,  0.25,
                                                0.5,   1.0,    2.5,   5.0,  10.0,  30.0, 120.0};

  struct Histogram {
    std::array<uint64_t, kBoundsSeconds.size()> at_most{};
    uint64_t count = 0;
    double seconds = 0;

    void add(double ms);
    std::string text(std::string_view name, std::string_view labels) const;
  };

  mutable std::mutex mutex_;
  /// Each by its labels.
  std::map<std::string, uint64_t> requests_;
  std::map<std::string, Histogram> request_times_;
  std::map<std::string, Histogram> stage_times_;
};

/// The lines that open a metric.
std::string metric_heading(std::string_view name, std::string_view type, std::string_view help);

}  // namespace tapetum::server
