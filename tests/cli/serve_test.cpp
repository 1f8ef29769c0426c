#include "cli/command.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

TEST(Serve, RefusesBadFlagsBeforeItListens) {
  EXPECT_TRUE(refused(run_command({"serve", "--port", "65536"}), 2, "--port must be from 0 to"));
  EXPECT_TRUE(refused(run_command({"serve", "--max-queue", "0"}), 2, "--max-queue"));
  EXPECT_TRUE(refused(run_command({"serve", "--host", "a b"}), 2, "must be an IP address"));
  EXPECT_TRUE(refused(run_command({"serve", "--named", "tiny"}), 2, "NAME=MODEL"));
  EXPECT_TRUE(refused(run_command({"serve", "--named", "a=x", "--named", "a=y"}), 2, "named a"));
  EXPECT_TRUE(refused(run_command({"serve", "-m", "x", "--named", "a=y", "--revision", "v2"}), 2,
                      "--revision"));
  const ScopedVariable key("TAPETUM_API_KEY", " ");
  EXPECT_TRUE(refused(run_command({"serve"}), 2, "TAPETUM_API_KEY"));
}

TEST(Serve, EndsIfItsModelCannotBeLoaded) {
  const TempFolder empty;
  const Outcome outcome = run_command({"serve", "--port", "0", "-m", empty.path().string()});
  EXPECT_EQ(outcome.code, 3);
  EXPECT_THAT(outcome.err, testing::Not(testing::HasSubstr("Application startup complete")));
}

}  // namespace
}  // namespace tapetum::test
