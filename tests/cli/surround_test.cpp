#include "command.h"
#include "media/decode.h"
#include "models/bevformer/miniature.h"
#include "models/bevformer/samples.h"

namespace tapetum::test {
namespace {

struct SurroundCommand : testing::Test {
  SurroundCommand() { write_miniature_bevformer(model); }

  TempFolder folder;
  std::string model = folder / "model";
  std::string first = write_sample(folder, 0);
  std::string second = write_sample(folder, 1);
};

TEST_F(SurroundCommand, AFolderGetsBoxesAndPicturesDespiteABadSample) {
  const std::string bad = folder.write("bad.json", R"({"images": {"CAM_BACK": "back.png"}})");
  const Outcome outcome =
      run_command({"surround", first, bad, second, "-m", model, "-o", folder / "bev"});
  EXPECT_EQ(outcome.code, 2);
  EXPECT_THAT(outcome.err, testing::HasSubstr("bad.json': images lacks CAM_FRONT,"));
  EXPECT_EQ(read_json_file(folder / "bev/frame1.json")["meta"]["stream"]["use_prev_bev"], 1);
  EXPECT_EQ(read_image(folder / "bev/frame0.png").size(), (Size{3300, 900}));
}

TEST_F(SurroundCommand, SaysWhyAStreamLostItsHistory) {
  const auto warnings = [&](const std::string& one, const std::string& other) {
    const Outcome outcome = run_command({"surround", one, other, "-m", model});
    EXPECT_EQ(outcome.code, 0) << outcome.err;
    return outcome.err;
  };
  const std::string late = write_sample(folder, 10);
  EXPECT_THAT(warnings(first, second), testing::Not(testing::HasSubstr("fresh history")));
  EXPECT_THAT(warnings(first, late), testing::HasSubstr("more than 2 s"));
  EXPECT_THAT(warnings(late, second), testing::HasSubstr("earlier than"));
}

TEST_F(SurroundCommand, ChecksBeforeItLoadsTheModel) {
  const auto with = [&](Arguments flags) {
    flags.insert(flags.begin(), {"surround", first, "-m", folder / "absent"});
    return run_command(flags);
  };
  EXPECT_TRUE(refused(with({"--score-threshold", "2"}), 2, "score_threshold must be"));
  EXPECT_TRUE(refused(with({"--draw", "bev"}), 2, "--draw needs"));
  EXPECT_TRUE(refused(with({"-o", folder / "images/CAM_BACK.png", "--overwrite"}), 2, "input"));
}

TEST_F(SurroundCommand, TheToolsKnowTheModel) {
  const auto report = [](Arguments arguments) {
    arguments.emplace_back("--json");
    const Outcome outcome = run_command(arguments);
    EXPECT_EQ(outcome.code, 0) << outcome.err;
    return parse_json(outcome.out, "the report");
  };
  EXPECT_EQ(report({"inspect", model})["family"], "BEVFormer");
  EXPECT_EQ(report({"inspect", first})["cameras"].size(), 6);
  EXPECT_EQ(report({"pull", model})["path"], model);
  EXPECT_THAT(dump_json(report({"analyze", "-m", model})), testing::HasSubstr("DeformConv"));
  const Json timed =
      report({"perf", "-m", model, "--random-weights", "--iterations", "1", "--warmup", "0"});
  EXPECT_EQ(timed["components"]["image-encoder"]["runs_per_call"], 6);

  // As it is published, without a config.json.
  std::filesystem::remove(folder / "model/config.json");
  std::filesystem::rename(folder / "model/model.safetensors",
                          folder / "model/bevformer_small_epoch_24.safetensors");
  EXPECT_EQ(report({"inspect", model})["bev_size"], 150);
}

}  // namespace
}  // namespace tapetum::test
