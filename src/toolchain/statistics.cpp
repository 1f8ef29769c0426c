#include "toolchain/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace tapetum {

Statistics summarise(std::span<const double> samples) {
  if (samples.empty()) return {};
  std::vector<double> sorted(samples.begin(), samples.end());
  std::sort(sorted.begin(), sorted.end());
  const auto percentile = [&](size_t p) { return sorted[sorted.size() * p / 100]; };
  const auto count = static_cast<double>(sorted.size());
  const double mean = std::accumulate(sorted.begin(), sorted.end(), 0.0) / count;
  double squares = 0;
  for (const double sample : sorted) squares += (sample - mean) * (sample - mean);
  return {.mean = mean,
          .min = sorted.front(),
          .max = sorted.back(),
          .p50 = percentile(50),
          .p90 = percentile(90),
          .p95 = percentile(95),
          .p99 = percentile(99),
          .deviation = std::sqrt(squares / count)};
}

double rounded(double value) { return std::round(value * 1000) / 1000; }

}  // namespace tapetum
