#include "base/memory.h"

#include <gmock/gmock.h>

#include "base/resources.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

TEST(CgroupMemory, TakesTheTightestAncestorInEitherVersion) {
  const TempFolder root;
  const auto limit_of = [&](const std::string& membership) {
    return cgroup_memory_limit(root.write("membership", membership), root.path());
  };
  root.write("pod/memory.max", "5000\n");
  root.write("pod/job/memory.max", "max\n");
  root.write("memory/memory.limit_in_bytes", "9223372036854771712\n");
  root.write("memory/job/memory.limit_in_bytes", "7000\n");
  EXPECT_EQ(limit_of("0::/pod/job\n"), 5000);
  EXPECT_EQ(limit_of("4:memory:/job\n0::/\n"), 7000);
  EXPECT_EQ(limit_of("0::/other\n"), std::nullopt);
}

TEST(Memory, SaysWhyMoreCannotBeFilled) {
  EXPECT_LE(usable_memory_bytes(), physical_memory_bytes());
  EXPECT_EQ(memory_shortage(1 << 20), std::nullopt);
  EXPECT_THAT(memory_shortage(uint64_t{1} << 46),
              testing::Optional(testing::HasSubstr("it needs 64.0 TiB more")));
}

}  // namespace
}  // namespace tapetum::test
