#pragma once

#include <map>
#include <string>
#include <vector>

#include "backends/tenstorrent/plan/policy.h"
#include "compiler/placement.h"

namespace tapetum::tenstorrent {

inline constexpr std::string_view kDevice = "tenstorrent";

/// Capacities for a graph's inputs. A run whose inputs fit uses the bucket's plan, whatever its
/// true sizes, so a stream of different sizes compiles nothing.
struct Bucket {
  std::string name;
  /// By input. One that is left out is never padded, and other graphs' may be listed.
  std::map<std::string, Shape> shapes;
};

/// `options`, with buckets to choose from, the cheapest first. Other back ends ignore them.
SessionOptions with_buckets(SessionOptions options, const std::vector<Bucket>& buckets);
std::vector<Bucket> buckets_in(const SessionOptions& options);

/// `options`, with a limit on the queries that see one map of a deformable attention.
SessionOptions with_view_capacity(SessionOptions options, int64_t capacity);
Policy policy_in(const SessionOptions& options, Precision precision);

/// `options`, with what the variables `prefix`_DISPATCH, _NUM_CQS and _WARMUP say where they are
/// silent.
SessionOptions with_card_variables(SessionOptions options, std::string_view prefix);

/// The options that open a card, with their defaults. Throws InputError for a bad one.
std::map<std::string, std::string> card_options(const SessionOptions& options);

}  // namespace tapetum::tenstorrent
