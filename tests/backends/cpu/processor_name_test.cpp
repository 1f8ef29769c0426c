#include "backends/cpu/processor_name.h"

#include <gtest/gtest.h>

#include <sstream>

namespace tapetum::test {
namespace {

std::string name_in(const std::string& text) {
  std::istringstream cpuinfo(text);
  return cpu::processor_name(cpuinfo);
}

std::string arm_core(const std::string& implementer, const std::string& part) {
  return "model name\t: ARMv8 Processor rev 1 (v8l)\nCPU implementer\t: " + implementer +
         "\nCPU architecture: 8\nCPU part\t: " + part + "\n\n";
}

TEST(ProcessorName, IsTheModelNameOnX86) {
  EXPECT_EQ(name_in("model\t\t: 17\nmodel name\t: AMD EPYC 9R14\n"), "AMD EPYC 9R14");
  EXPECT_EQ(name_in(""), "unknown");
}

TEST(ProcessorName, ListsEachKindOfArmCoreOnce) {
  const std::string little = arm_core("0x41", "0xd05");
  EXPECT_EQ(name_in(little + little + arm_core("0x41", "0xd0b")), "Cortex-A55 + Cortex-A76");
  EXPECT_EQ(name_in(arm_core("0x48", "0xd05")), "ARM (implementer 0x48, part 0xd05)");
}

}  // namespace
}  // namespace tapetum::test
