#include "base/resources.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>

#include "base/arithmetic.h"
#include "base/control_groups.h"

namespace tapetum {
namespace {

namespace fs = std::filesystem;

std::optional<int> quota_of(const fs::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream unified(group / "cpu.max"); unified) {
    unified >> quota >> period;  // "max" reads as 0.
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(ceil_div(quota, period));
}

}  // namespace

std::optional<int> cgroup_cpu_quota(const fs::path& membership, const fs::path& root) {
  std::optional<int> tightest;
  for (const fs::path& group : control_groups(membership, root)) {
    if (const auto quota = quota_of(group)) tightest = std::min(*quota, tightest.value_or(*quota));
  }
  return tightest;
}

int available_cpus() {
  static const std::optional<int> quota = cgroup_cpu_quota(kOwnControlGroups, kControlGroupRoot);
  cpu_set_t allowed;
  const int count = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, std::min(count, quota.value_or(count)));
}

uint64_t peak_resident_bytes() {
  // Not getrusage: its figure carries over from the parent through fork and exec.
  std::ifstream status("/proc/self/status");
  uint64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes * 1024;
}

uint64_t physical_memory_bytes() {
  return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

}  // namespace tapetum
