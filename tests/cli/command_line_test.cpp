#include <fstream>
#include <nlohmann/json.hpp>

#include "base/version.h"
#include "cli/command.h"
#include "models/sam/miniature.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

TEST(CommandLine, PrintsItsVersion) {
  const Outcome outcome = run_command({"--version"});
  EXPECT_EQ(outcome.code, 0);
  EXPECT_EQ(outcome.out, "tapetum " + std::string(version()) + "\n");
}

TEST(CommandLine, GivesEachCommandItsOwnHelp) {
  EXPECT_THAT(run_command({"--help"}).out, AllOf(HasSubstr("segment"), HasSubstr("Exit codes")));
  const Outcome outcome = run_command({"segment", "--help"});
  EXPECT_EQ(outcome.code, 0);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("--point"), HasSubstr("Examples"), Not(HasSubstr("--iterations"))));
}

TEST(CommandLine, RefusesBadUsage) {
  EXPECT_TRUE(refused(run_command({}), 2, "the commands are segment, "));
  EXPECT_TRUE(refused(run_command({"segmnet", "a.png"}), 2, "'segmnet'; the commands are"));
  EXPECT_TRUE(refused(run_command({"segment"}), 2, "IMAGE is required"));
  EXPECT_TRUE(refused(run_command({"sys", "--jsno"}), 2, "'--jsno'; see 'tapetum sys --help'"));
  EXPECT_TRUE(refused(run_command({"sys", "\033[2J\n"}), 2, "\\x1b[2J\\x0a"));
  EXPECT_TRUE(refused(run_command({"inspect"}), 2, "say what to inspect"));
  EXPECT_TRUE(refused(run_command({"pull"}), 2, "say which model"));
  EXPECT_TRUE(refused(run_command({"perf", "-m", ""}), 2, "empty"));
  EXPECT_TRUE(refused(run_command({"perf", "-m"}), 2, "--model needs a value"));
  EXPECT_TRUE(refused(run_command({"perf", "-m", "a", "-m", "b"}), 2, "more than once"));
  EXPECT_TRUE(refused(run_command({"sys", "-o", "--json"}), 2, "missing before --json"));
  EXPECT_TRUE(refused(run_command({"perf", "--iterations", "1.5"}), 2, "not a whole number"));
  EXPECT_TRUE(refused(run_command({"perf", "--warmup", "99999999999"}), 2, "too large"));
  EXPECT_TRUE(refused(run_command({"perf", "--duration", "1,5"}), 2, "seconds"));
  EXPECT_TRUE(
      refused(run_command({"perf", "--duration", "1", "--iterations", "1"}), 2, "excludes"));
}

TEST(CommandLine, FailsWhenStandardOutputIsFull) {
  std::ofstream full("/dev/full");
  std::ostringstream err;
  EXPECT_EQ(cli::run({"sys"}, {full, err}), 1);
  EXPECT_EQ(err.str(), "error: cannot write to standard output: No space left on device\n");
}

TEST(CommandLine, ListsEveryBackEnd) {
  EXPECT_THAT(run_command({"sys"}).out, ContainsRegex("tenstorrent +ttnn"));
}

TEST(CommandLine, SavesAReportButNotOverAnother) {
  const TempFolder folder;
  const std::string file = folder / "sys.json";
  EXPECT_THAT(run_command({"sys", "-o", file}).out, ContainsRegex("threads +[0-9]+\n"));
  EXPECT_EQ(read_json_file(file), Json::parse(run_command({"sys", "--json"}).out));
  EXPECT_TRUE(refused(run_command({"sys", "-o", file}), 1, "--overwrite"));
  EXPECT_TRUE(refused(run_command({"inspect", file, "-o", file, "--overwrite"}), 2, "an input"));
  EXPECT_TRUE(refused(run_command({"sys", "-o", folder / "sys.png"}), 2, ".json"));
}

TEST(CommandLine, TimesInspectsAndPullsAModel) {
  const TempFolder folder;
  const std::string model = write_miniature_sam(folder / "model");
  EXPECT_THAT(
      run_command({"perf", "-m", model, "--iterations", "1", "--warmup", "0", "--op-tracing"}).out,
      AllOf(ContainsRegex("\nimage-encoder +[0-9]"), ContainsRegex("\ntogether +[0-9]"),
            HasSubstr("GFLOP/s")));
  EXPECT_THAT(run_command({"inspect", "-m", model}).out, ContainsRegex("model type +sam2\n"));
  EXPECT_THAT(run_command({"inspect", model + "/model.safetensors"}).out,
              HasSubstr("more, which --json lists"));
  EXPECT_EQ(run_command({"pull", model}).out, model + "\n");
  EXPECT_EQ(Json::parse(run_command({"pull", model, "--json"}).out),
            Json({{"model", model}, {"revision", nullptr}, {"path", model}}));
}

}  // namespace
}  // namespace tapetum::test
