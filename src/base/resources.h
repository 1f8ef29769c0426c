#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace tapetum {

/// The CPUs that this process may use: its affinity mask, capped by its control group's quota.
int available_cpus();

/// The tightest CPU quota, rounded up, of the control groups that `membership` (a copy of
/// /proc/self/cgroup) names under `root`. Understands both versions of the interface.
std::optional<int> cgroup_cpu_quota(const std::filesystem::path& membership,
                                    const std::filesystem::path& root);

/// The most memory that this process has held at once.
uint64_t peak_resident_bytes();
uint64_t physical_memory_bytes();

}  // namespace tapetum
