#pragma once

#include <filesystem>
#include <vector>

namespace tapetum {

inline constexpr const char* kOwnControlGroups = "/proc/self/cgroup";
inline constexpr const char* kControlGroupRoot = "/sys/fs/cgroup";

/// The folders under `root` of the groups that `membership` (a copy of /proc/self/cgroup) names,
/// and of their ancestors, whose limits bind too. Some may not exist.
std::vector<std::filesystem::path> control_groups(const std::filesystem::path& membership,
                                                  const std::filesystem::path& root);

}  // namespace tapetum
