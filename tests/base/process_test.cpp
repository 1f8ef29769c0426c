#include <gmock/gmock.h>
#include <sched.h>

#include "base/environment.h"
#include "base/observer.h"
#include "base/resources.h"
#include "base/version.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

std::optional<int> quota_in(const TempFolder& root, const std::string& membership) {
  return cgroup_cpu_quota(root.write("membership", membership), root.path());
}

TEST(CgroupQuota, TakesTheTightestAncestorRoundedUp) {
  const TempFolder root;
  root.write("cpu.max", "800000 100000\n");
  root.write("pod/cpu.max", "250000 100000\n");
  root.write("pod/job/cpu.max", "max 100000\n");
  root.write("other/cpu.max", "10000 100000\n");
  EXPECT_EQ(quota_in(root, "0::/pod/job\n"), 3);
  EXPECT_EQ(quota_in(root, "0::/other\n"), 1);
  // A container sees its own group as the root, whatever path it is told.
  EXPECT_EQ(quota_in(root, "0::/not/mounted\n"), 8);
}

TEST(CgroupQuota, ReadsTheFirstVersion) {
  const TempFolder root;
  root.write("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  root.write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.write("cpu,cpuacct/job/cpu.cfs_quota_us", "100000\n");
  root.write("cpu,cpuacct/job/cpu.cfs_period_us", "50000\n");
  EXPECT_EQ(quota_in(root, "5:memory:/job\n4:cpu,cpuacct:/job\n0::/\n"), 2);
  EXPECT_EQ(quota_in(root, "4:cpu,cpuacct:/\n"), std::nullopt);
}

TEST(CgroupQuota, IsAbsentForMissingOrDamagedFiles) {
  const TempFolder root;
  root.write("cpu.max", "100000 0\n");
  EXPECT_EQ(quota_in(root, "nonsense\n\n0::/\n"), std::nullopt);
  EXPECT_EQ(cgroup_cpu_quota(root / "missing", root.path()), std::nullopt);
}

TEST(Resources, AvailableCpusFollowTheAffinityMask) {
  cpu_set_t previous;
  ASSERT_EQ(sched_getaffinity(0, sizeof(previous), &previous), 0);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
  EXPECT_EQ(available_cpus(), 1);
  sched_setaffinity(0, sizeof(previous), &previous);
}

TEST(Resources, PeakMemoryCountsWhatWasTouched) {
  const std::string touched(size_t{32} << 20, 'x');
  if (peak_resident_bytes() == 0) GTEST_SKIP() << "this kernel does not report VmHWM";
  EXPECT_GE(peak_resident_bytes(), touched.size());
  EXPECT_LT(peak_resident_bytes(), physical_memory_bytes());
}

TEST(Environment, TreatsEmptyAsUnset) {
  const ScopedVariable set("TAPETUM_TEST_SET", "a b");
  const ScopedVariable empty("TAPETUM_TEST_EMPTY", "");
  const ScopedVariable unset("TAPETUM_TEST_UNSET", std::nullopt);
  EXPECT_EQ(environment("TAPETUM_TEST_SET"), "a b");
  EXPECT_EQ(environment("TAPETUM_TEST_EMPTY"), std::nullopt);
  EXPECT_EQ(environment("TAPETUM_TEST_UNSET"), std::nullopt);
}

TEST(Environment, ReadsFlagsAsPeopleWriteThem) {
  const auto reads_as_true = [](const char* value) {
    const ScopedVariable variable("TAPETUM_TEST_FLAG", value);
    return environment_flag("TAPETUM_TEST_FLAG");
  };
  for (const char* value : {"1", "ON", "Yes", " true\r"})
    EXPECT_TRUE(reads_as_true(value)) << value;
  for (const char* value : {"", "0", "off", "false"}) EXPECT_FALSE(reads_as_true(value)) << value;
}

TEST(Observer, CallsOnlyThePartsThatArePresent) {
  std::string heard;
  Observer observer;
  observer.warn("unheard");
  observer.progress("unheard", 0, 1);
  observer.on_warning = [&](const std::string& message) { heard += message; };
  observer.on_progress = [&](std::string_view what, uint64_t done, uint64_t total) {
    heard += fmt::format(" {} {}/{}", what, done, total);
  };
  observer.warn("slow");
  observer.progress("weights", 1, 2);
  EXPECT_EQ(heard, "slow weights 1/2");
}

TEST(Version, HasThreeNumbers) {
  EXPECT_THAT(std::string(version()), testing::MatchesRegex("[0-9]+\\.[0-9]+\\.[0-9]+"));
}

}  // namespace
}  // namespace tapetum::test
