#include "server/metrics.h"

#include <fmt/core.h>

namespace tapetum::server {

std::string metric_heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP {0} {2}\n# TYPE {0} {1}\n", name, type, help);
}

void Metrics::Histogram::add(double ms) {
  ++count;
  seconds += ms / 1000;
  for (size_t i = 0; i < at_most.size(); ++i) at_most[i] += ms / 1000 <= kBoundsSeconds[i] ? 1 : 0;
}

std::string Metrics::Histogram::text(std::string_view name, std::string_view labels) const {
  std::string lines;
  for (size_t i = 0; i < at_most.size(); ++i) {
    lines +=
        fmt::format("{}_bucket{{{},le=\"{}\"}} {}\n", name, labels, kBoundsSeconds[i], at_most[i]);
  }
  return lines +
         fmt::format(
             "{0}_bucket{{{1},le=\"+Inf\"}} {2}\n{0}_sum{{{1}}} {3}\n{0}_count{{{1}}} {2}\n", name,
             labels, count, seconds);
}

void Metrics::count_request(std::string_view route, int status, double ms) {
  const std::lock_guard lock(mutex_);
  ++requests_[fmt::format(R"(route="{}",status="{}")", route, status)];
  request_times_[fmt::format(R"(route="{}")", route)].add(ms);
}

void Metrics::count_stage(std::string_view model, std::string_view stage, double ms) {
  const std::lock_guard lock(mutex_);
  stage_times_[fmt::format(R"(model="{}",stage="{}")", model, stage)].add(ms);
}

std::string Metrics::text() const {
  const std::lock_guard lock(mutex_);
  std::string lines = metric_heading("tapetum_requests_total", "counter", "Requests answered.");
  for (const auto& [labels, count] : requests_) {
    lines += fmt::format("tapetum_requests_total{{{}}} {}\n", labels, count);
  }
  const auto add = [&](std::string_view name, std::string_view help, const auto& histograms) {
    lines += metric_heading(name, "histogram", help);
    for (const auto& [labels, histogram] : histograms) lines += histogram.text(name, labels);
  };
  add("tapetum_request_seconds", "From a request's first byte to its reply.", request_times_);
  add("tapetum_stage_seconds", "Time in each stage, and in queues.", stage_times_);
  return lines;
}

}  // namespace tapetum::server
