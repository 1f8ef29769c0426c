#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "media/space/cuboid.h"
#include "models/ptv3/voxels.h"

namespace tapetum::ptv3 {

struct Detection {
  /// In base_link, as is the velocity.
  Cuboid box;
  std::array<float, 2> velocity = {};
  float score = 0;
  /// Among Package::box_classes.
  int label_id = 0;
  /// The name in Autoware's ObjectClassification that the node would publish.
  std::string_view autoware_label;
};

/// The detection head's outputs to the boxes that the node would publish, best first.
std::vector<Detection> decode_boxes(const Tables& heads, const Package& package, float threshold);

/// Intersection over union, seen from above.
double ground_overlap(const Cuboid& first, const Cuboid& second);

}  // namespace tapetum::ptv3
