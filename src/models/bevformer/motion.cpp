#include "models/bevformer/motion.h"

#include <cmath>
#include <numbers>

namespace tapetum::bevformer {
namespace {

/// From 0 to 2π. The network was trained on differences of these, which jump at 0.
double compass_yaw(const Pose& pose) {
  const double yaw = pose.yaw();
  return yaw < 0 ? yaw + 2 * std::numbers::pi : yaw;
}

/// Turns the grid as torchvision's `rotate` does, by nearest neighbours.
void turn_history(double angle, const Config& config, Motion& motion) {
  const int64_t side = config.bev_side;
  const double centre = config.rotation_centre - 0.5;
  const double sine = std::sin(angle);
  const double cosine = std::cos(angle);
  for (int64_t cell = 0; cell < config.cells(); ++cell) {
    const int64_t own_row = cell / side;
    const double u = cell % side - centre;
    const double v = own_row - centre;
    const int64_t row = std::lrint(centre + u * sine + v * cosine);
    const int64_t column = std::lrint(centre + u * cosine - v * sine);
    if (row < 0 || row >= side || column < 0 || column >= side) continue;
    motion.history_cells.mutable_data<int32_t>()[cell] = row * side + column;
    motion.history_kept.mutable_data<float>()[cell] = 1;
  }
}

}  // namespace

Motion find_motion(const Pose& now, const Pose* before, const Dynamics& dynamics,
                   CanBusLayout layout, const Config& config) {
  const Pose& start = before != nullptr ? *before : now;
  const double yaw = compass_yaw(now);
  const double turn = yaw - compass_yaw(start);
  Vector3 step{};
  for (int i = 0; i < 3; ++i) step[i] = now.translation[i] - start.translation[i];
  Quaternion attitude = now.quaternion();
  if (layout == CanBusLayout::kTraining) attitude.fill(double{attitude[0]});

  std::vector<float> can_bus;
  const auto append = [&](std::span<const double> numbers) {
    can_bus.insert(can_bus.end(), numbers.begin(), numbers.end());
  };
  append(step);
  append(attitude);
  append(layout == CanBusLayout::kNode ? dynamics.velocity : dynamics.acceleration);
  append(dynamics.rotation_rate);
  append(layout == CanBusLayout::kNode ? dynamics.acceleration : dynamics.velocity);
  append(std::array{yaw, turn * 180 / std::numbers::pi});

  const double right = step[0] * std::sin(yaw) - step[1] * std::cos(yaw);
  const double forward = step[0] * std::cos(yaw) + step[1] * std::sin(yaw);
  Motion motion = {
      Tensor::from({1, kCanBusSize}, can_bus), Tensor::zeros(DType::kInt32, {config.cells()}),
      Tensor::zeros(DType::kFloat32, {config.cells(), 1}),
      Tensor::vector<double>({right / (2 * kReach), forward / (2 * kReach)}).cast(DType::kFloat32),
      Tensor::vector<float>({before != nullptr ? 1.0F : 0.0F})};
  if (before != nullptr) turn_history(turn, config, motion);
  return motion;
}

}  // namespace tapetum::bevformer
