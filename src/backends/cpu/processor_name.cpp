#include "backends/cpu/processor_name.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "base/text.h"

namespace tapetum::cpu {
namespace {

struct Core {
  std::string_view implementer;
  std::string_view part;
  std::string_view name;
};

/// Those of Raspberry Pi, Jetson, Graviton and their like.
constexpr Core kCores[] = {{"0x41", "0xd03", "Cortex-A53"},    {"0x41", "0xd05", "Cortex-A55"},
                           {"0x41", "0xd07", "Cortex-A57"},    {"0x41", "0xd08", "Cortex-A72"},
                           {"0x41", "0xd09", "Cortex-A73"},    {"0x41", "0xd0b", "Cortex-A76"},
                           {"0x41", "0xd0c", "Neoverse-N1"},   {"0x41", "0xd40", "Neoverse-V1"},
                           {"0x41", "0xd41", "Cortex-A78"},    {"0x41", "0xd42", "Cortex-A78AE"},
                           {"0x41", "0xd49", "Neoverse-N2"},   {"0x41", "0xd4f", "Neoverse-V2"},
                           {"0x41", "0xd83", "Neoverse-V3AE"}, {"0x4e", "0x004", "Carmel"}};

std::string core_name(std::string_view implementer, std::string_view part) {
  for (const Core& core : kCores) {
    if (core.implementer == implementer && core.part == part) return std::string(core.name);
  }
  return fmt::format("ARM (implementer {}, part {})", implementer, part);
}

}  // namespace

std::string processor_name() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  return processor_name(cpuinfo);
}

std::string processor_name(std::istream& cpuinfo) {
  std::string model = "unknown";
  std::string implementer;
  std::vector<std::string> cores;
  for (std::string line; std::getline(cpuinfo, line);) {
    const std::string value = printable(trim(line.substr(line.find(':') + 1)));
    if (line.starts_with("model name")) model = value;
    if (line.starts_with("CPU implementer")) implementer = value;
    if (!line.starts_with("CPU part")) continue;
    const std::string core = core_name(implementer, value);
    if (std::ranges::find(cores, core) == cores.end()) cores.push_back(core);
  }
  // Where ARM's Linux gives a model name, it is only "ARMv8 Processor".
  return cores.empty() ? model : join(cores, " + ");
}

}  // namespace tapetum::cpu
