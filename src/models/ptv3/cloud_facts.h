#pragma once

#include "base/json.h"
#include "media/clouds/cloud.h"

namespace tapetum {

/// What `tapetum inspect` says of a cloud, as PTv3's default crop and voxels see it.
Json describe_cloud(const PointCloud& cloud);

}  // namespace tapetum
