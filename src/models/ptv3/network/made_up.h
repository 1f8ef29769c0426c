#pragma once

#include "media/clouds/cloud.h"
#include "models/ptv3/network/binding.h"

/// Stand-ins for tests and timing.
namespace tapetum::ptv3 {

/// A network with the published one's layers, inputs and outputs, and generated weights.
Graph made_up_network(Role role, const Package& package);

/// A spinning sensor's view of a street, with 1,024 points for each beam.
PointCloud made_up_scan(const Package& package, int beams);

}  // namespace tapetum::ptv3
