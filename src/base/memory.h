#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace tapetum {

/// The tightest memory limit of the groups that control_groups() finds, in either version of the
/// interface.
std::optional<uint64_t> cgroup_memory_limit(const std::filesystem::path& membership,
                                            const std::filesystem::path& root);

/// The machine's memory, capped by the limit of this process's container or control group.
uint64_t usable_memory_bytes();

/// Why this process cannot fill `bytes` more, if it cannot. The system would grant them all the
/// same, and then kill the process.
std::optional<std::string> memory_shortage(uint64_t bytes);

}  // namespace tapetum
