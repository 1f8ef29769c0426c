#include <gtest/gtest.h>
#include <sys/resource.h>

#include "base/files.h"
#include "base/text.h"
#include "fuzz/target.h"

namespace tapetum::fuzz {

void PrintTo(const Target& target, std::ostream* out) { *out << target.name; }

namespace {

using Replay = testing::TestWithParam<Target>;

int64_t peak_kibibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

// A seed that is refused would leave the fuzzer at the parser's door.
TEST_P(Replay, ReadsItsSeedsAndSurvivesTheirHalves) {
  const Strings seeds = GetParam().seeds();
  ASSERT_FALSE(seeds.empty());
  for (const std::string& seed : seeds) {
    EXPECT_TRUE(GetParam().read(seed)) << printable(seed);
    EXPECT_NO_THROW(GetParam().read(seed.substr(0, seed.size() / 2))) << printable(seed);
  }
}

std::vector<std::string> kept_inputs() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(TAPETUM_KEPT_INPUTS)) {
    if (entry.is_regular_file())
      names.push_back(entry.path().lexically_relative(TAPETUM_KEPT_INPUTS));
  }
  return names;
}

// Some of these showed their fault only to a sanitizer, as `scripts/test --sanitize` would again.
TEST(KeptInputs, AreReadOrRefusedInLittleMemory) {
  const std::vector<std::string> names = kept_inputs();
  ASSERT_FALSE(names.empty());
  for (const std::string& name : names) {
    const auto target = std::find_if(targets().begin(), targets().end(), [&](const Target& each) {
      return name.starts_with(each.name + '/');
    });
    ASSERT_NE(target, targets().end()) << name;
    const std::string bytes = read_file(TAPETUM_KEPT_INPUTS "/" + name, 64 << 10);
    const int64_t before = peak_kibibytes();
    EXPECT_NO_THROW(target->read(bytes)) << name;
    EXPECT_LT(peak_kibibytes() - before, 64 << 10) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(, Replay, testing::ValuesIn(targets()), testing::PrintToStringParamName());

}  // namespace
}  // namespace tapetum::fuzz
