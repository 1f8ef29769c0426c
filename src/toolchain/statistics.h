#pragma once

#include <span>

namespace tapetum {

struct Statistics {
  double mean = 0;
  double min = 0;
  double max = 0;
  double p50 = 0;
  double p90 = 0;
  double p95 = 0;
  double p99 = 0;
  /// Of the population, not of a sample from it.
  double deviation = 0;
};

/// As winml defines them: percentile p of n samples is the sorted one at floor(n * p / 100),
/// uninterpolated. All zeros if there are no samples.
Statistics summarise(std::span<const double> samples);

/// To three decimals, as reports give their figures.
double rounded(double value);

}  // namespace tapetum
