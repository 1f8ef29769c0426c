#include "cli/recordings/recordings.h"

#include "cli/command.h"

namespace tapetum::test {
namespace {

TEST(Recordings, PointToThePythonPackageOnceTheirFlagsAreChecked) {
  for (const char* command : {"inspect", "lidar", "surround"}) {
    EXPECT_TRUE(refused(run_command({command, "drive_0.db3.zstd"}), 2, "`ros` extra"));
  }
  EXPECT_TRUE(refused(run_command({"lidar", "a.mcap", "--end", "1:30"}), 2, "is not a number"));
  EXPECT_TRUE(refused(run_command({"lidar", "a.mcap", "-o", "a.pcd"}), 2, ".mcap or .rrd"));
  EXPECT_TRUE(refused(run_command({"lidar", "a.mcap", "-o", "a.mcap"}), 2, "is an input"));
  EXPECT_TRUE(refused(run_command({"lidar", "a.mcap", "b.pcd"}), 2, "'b.pcd' is not a recording"));
  EXPECT_TRUE(refused(run_command({"surround", "a.json", "--undistort"}), 2, "takes no"));
}

}  // namespace
}  // namespace tapetum::test
