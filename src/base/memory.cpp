#include "base/memory.h"

#include <fmt/core.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <fstream>

#include "base/control_groups.h"
#include "base/resources.h"
#include "base/text.h"

namespace tapetum {
namespace {

/// Mapped files do not count, since the system takes their pages back when it needs them.
uint64_t held_bytes() {
  std::ifstream status("/proc/self/status");
  uint64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "RssAnon:") status >> kibibytes;
  }
  return kibibytes * 1024;
}

uint64_t free_swap_bytes() {
  struct sysinfo system {};
  return sysinfo(&system) == 0 ? uint64_t{system.freeswap} * system.mem_unit : 0;
}

}  // namespace

std::optional<uint64_t> cgroup_memory_limit(const std::filesystem::path& membership,
                                            const std::filesystem::path& root) {
  std::optional<uint64_t> tightest;
  for (const std::filesystem::path& group : control_groups(membership, root)) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      uint64_t limit = 0;
      std::ifstream(group / name) >> limit;  // "max" reads as 0.
      if (limit > 0) tightest = std::min(limit, tightest.value_or(limit));
    }
  }
  return tightest;
}

uint64_t usable_memory_bytes() {
  static const uint64_t usable =
      std::min(physical_memory_bytes(),
               cgroup_memory_limit(kOwnControlGroups, kControlGroupRoot).value_or(UINT64_MAX));
  return usable;
}

std::optional<std::string> memory_shortage(uint64_t bytes) {
  const uint64_t usable = usable_memory_bytes();
  const uint64_t held = held_bytes();
  if (held + bytes <= usable + free_swap_bytes()) return std::nullopt;
  return fmt::format("it needs {} more, and this process holds {} of {} {}", format_bytes(bytes),
                     format_bytes(held),
                     usable < physical_memory_bytes() ? "its container's" : "this machine's",
                     format_bytes(usable));
}

}  // namespace tapetum
