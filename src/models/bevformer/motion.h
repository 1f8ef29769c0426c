#pragma once

#include "base/tensor.h"
#include "media/space/pose.h"
#include "models/bevformer/config.h"

namespace tapetum::bevformer {

/// What the vehicle's CAN bus says, in base_link.
struct Dynamics {
  Vector3 acceleration = {};
  Vector3 rotation_rate = {};
  Vector3 velocity = {};
};

/// The network's trainers and Autoware fill its `can_bus` input differently.
enum class CanBusLayout {
  /// The true quaternion; acceleration before velocity.
  kDefault,
  /// As that, but with the quaternion's w four times, which is what training's loader gave.
  kTraining,
  /// The true quaternion; velocity before acceleration.
  kNode,
};

inline constexpr std::array<std::string_view, 3> kCanBusLayouts = {"default", "training", "node"};

/// The BEV graph's inputs of these names.
struct Motion {
  Tensor can_bus;
  Tensor history_cells;
  Tensor history_kept;
  Tensor shift;
  Tensor use_history;
};

/// Both poses are world_from_ego. `before` is null for a fresh frame.
Motion find_motion(const Pose& now, const Pose* before, const Dynamics& dynamics,
                   CanBusLayout layout, const Config& config);

}  // namespace tapetum::bevformer
