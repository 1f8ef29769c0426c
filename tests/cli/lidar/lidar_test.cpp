#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "media/decode.h"
#include "models/ptv3/miniature.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

struct LidarCommand : testing::Test {
  LidarCommand() { write_miniature_ptv3(model); }

  TempFolder folder;
  ScopedVariable no_variant{"PTV3_VARIANT", std::nullopt};
  std::string model = folder / "model";
  std::string cloud = folder.write(
      "scan.pcd", "FIELDS x y z intensity\nPOINTS 3\nDATA ascii\n5 0 0 20\n5 1 1 90\n99 0 0 0\n");
};

TEST_F(LidarCommand, WritesEveryOutputDespiteADamagedCloud) {
  const std::string bad = folder.write("cut.pcd", "FIELDS x y z\nPOINTS 5\nDATA binary\n");
  const Outcome outcome = run_command({"lidar", bad, cloud, "-m", model, "--min-voxels", "0", "-o",
                                       folder / "out", "-o", folder / "out/{stem}.png"});
  EXPECT_EQ(outcome.code, 2);
  EXPECT_THAT(outcome.err, testing::HasSubstr("cut.pcd"));
  EXPECT_THAT(outcome.out, testing::HasSubstr("3 points, 2 voxels"));
  EXPECT_EQ(read_json_file(folder / "out/scan.json")["label_ids"][2], 255);
  EXPECT_EQ(read_image(folder / "out/scan.png").size(), (Size{1200, 1200}));
}

TEST_F(LidarCommand, AMistypedFolderInTheEnvironmentIsNoHubId) {
  const ScopedVariable variable("PTV3_WEIGHTS_DIR", "absent/folder");
  const Outcome outcome = run_command({"lidar", cloud, "--offline"});
  EXPECT_THAT(outcome.err, testing::HasSubstr("PTV3_WEIGHTS_DIR 'absent/folder' is not a folder"));
}

TEST_F(LidarCommand, TheToolsKnowTheModel) {
  const auto report = [](Arguments arguments) {
    arguments.emplace_back("--json");
    const Outcome outcome = run_command(arguments);
    EXPECT_EQ(outcome.code, 0) << outcome.err;
    return parse_json(outcome.out, "the report");
  };
  EXPECT_EQ(report({"inspect", model})["family"], "PTv3");
  EXPECT_EQ(report({"inspect", cloud})["points"], 3);
  EXPECT_EQ(report({"pull", model})["path"], model);
  EXPECT_THAT(dump_json(report({"analyze", "-m", model})), testing::HasSubstr("ImplicitGemm"));
}

}  // namespace
}  // namespace tapetum::test
