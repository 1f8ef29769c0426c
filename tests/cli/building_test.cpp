#include <nlohmann/json.hpp>

#include "base/json.h"
#include "cli/command.h"
#include "models/sam/miniature_pairs.h"
#include "support/sandbox.h"

namespace tapetum {
namespace {

using test::refused;
using test::run_command;
using testing::ElementsAre;
using testing::HasSubstr;

class Building : public testing::Test {
 protected:
  std::string path(const std::string& name) const { return out_ / name; }

  test::TempFolder source_;
  test::TempFolder out_;
  test::Pair pair_ = test::transformers_pair(sam::Generation::kSam);
  std::string model_ = pair_.write(source_.path());
};

TEST_F(Building, RecipesBecomeArtifactsThatRunByRole) {
  const test::Arguments config = {"config",
                                  "-m",
                                  model_,
                                  "--task",
                                  "mask-generation",
                                  "--precision",
                                  "fp16",
                                  "-o",
                                  path("new/sam.json")};
  ASSERT_EQ(run_command(config).code, 0);
  EXPECT_TRUE(refused(run_command(config), 1, "add --overwrite"));

  test::Arguments perf = {"perf", "--iterations", "1",    "--warmup",
                          "0",    "--precision",  "fp16", "--json"};
  for (const std::string role : {"image-encoder", "prompt-decoder"}) {
    const test::Outcome built = run_command(
        {"build", "-c", path("new/sam_" + role + ".json"), "-m", model_, "-o", path(role + "/")});
    ASSERT_EQ(built.code, 0) << built.err;
    EXPECT_THAT(built.out, HasSubstr(path(role + "/model.onnx")));
    perf.insert(perf.end(), {"-m", role + "=" + path(role)});
  }
  const test::Outcome timed = run_command(perf);
  ASSERT_EQ(timed.code, 0) << timed.err;
  EXPECT_EQ(parse_json(timed.out, "perf")["precision"], "fp16");
}

TEST_F(Building, ConfigNeedsNoCheckpointAndWritesOneRoleUnderTheNameGiven) {
  out_.write("config.json", R"({"model_type": "sam"})");
  const test::Outcome both = run_command({"config", "-m", out_.path(), "--json"});
  EXPECT_EQ(std::count(both.out.begin(), both.out.end(), '\n'), 2) << both.err;

  run_command(
      {"config", "-m", out_.path(), "-t", "image-feature-extraction", "-o", path("e.json")});
  EXPECT_THAT(out_.names(), ElementsAre("config.json", "e.json"));
  EXPECT_TRUE(read_json_file(out_ / "e.json")["export"].is_object());
}

TEST_F(Building, TheCacheHasAFolderForEachRecipe) {
  const test::ScopedVariable cache("XDG_CACHE_HOME", out_.path());
  const auto build = [&](const std::string& precision) {
    return parse_json(
        run_command({"build", "-m", model_, "--use-cache", "--precision", precision, "--json"}).out,
        "build");
  };
  const std::string folder = build("fp32")["folder"];
  EXPECT_THAT(folder, testing::StartsWith(path("tapetum/artifacts/")));
  EXPECT_NE(build("fp16")["folder"], folder);
  EXPECT_EQ(build("fp32")["artifacts"][0]["status"], "reused");
}

TEST_F(Building, MistakesAreUsageErrors) {
  EXPECT_TRUE(refused(run_command({"build", "-m", model_}), 2, "-o FOLDER or --use-cache"));
  EXPECT_TRUE(refused(run_command({"config"}), 2, "say which model"));
  EXPECT_TRUE(refused(run_command({"config", "-m", model_, "--compile"}), 2, "not supported"));
  EXPECT_TRUE(refused(run_command({"config", "-m", model_, "-t", "asr"}), 2, "task 'asr'"));
  EXPECT_TRUE(refused(run_command({"perf", "-m", "a=b", "-m", "a=c"}), 2, "role 'a' more than"));
  EXPECT_TRUE(refused(run_command({"perf", "-m", "image-encoder="}), 2, "must be ROLE=PATH"));
  EXPECT_TRUE(refused(run_command({"perf", "-m", model_, "--model-id", "a/b"}), 2, "--model-id"));

  pair_.write(source_.path(), "copy/");
  EXPECT_TRUE(refused(run_command({"config", "-m", model_}), 2, "equally good"));
  EXPECT_TRUE(refused(run_command({"perf", "-m", model_}), 3, "equally good"));
}

}  // namespace
}  // namespace tapetum
