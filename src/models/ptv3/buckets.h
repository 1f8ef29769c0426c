#pragma once

#include "backends/tenstorrent/options.h"
#include "models/ptv3/package.h"

namespace tapetum::ptv3 {

/// The capacities that a card's plans are made for, the cheapest first, as PTV3_BUCKETS and
/// PTV3_POOL_PROFILES choose them. The last holds any frame. Throws InputError for a bad variable.
std::vector<tenstorrent::Bucket> capacity_buckets(const Package& package);

}  // namespace tapetum::ptv3
