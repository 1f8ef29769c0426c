#include "bundles/bundle.h"

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum::bundles {
namespace {

// Each folder of kept/ is what that release's `package` wrote. Add to them; never remake one.
TEST(Bundle, OneThatRelease01MadeStillOpens) {
  const std::optional<Bundle> kept = find_local_bundle(TAPETUM_KEPT_BUNDLES "/0.1");
  ASSERT_TRUE(kept);
  EXPECT_EQ(kept->name, "tapetum-sam");
  EXPECT_EQ(kept->repo, "your-name/tapetum-sam");
  EXPECT_EQ(kept->weights, "facebook/sam2.1-hiera-tiny");
  EXPECT_EQ(kept->weights_revision, "de431c4043854a71d8101e17995dfe596bf101a5");
  EXPECT_EQ(kept->app, "tapetum_app:app");
  EXPECT_EQ(kept->profiles.size(), 5);
  EXPECT_EQ(kept->profile("").name, "auto");
  EXPECT_EQ(kept->profile("cpu").port, 20000);
  EXPECT_EQ(kept->profile("p150-accurate").environment,
            (Variables{{"MESH_DEVICE", "P150"},
                       {"TAPETUM_DEVICE", "tenstorrent"},
                       {"TAPETUM_PRECISION", "accurate"},
                       {"TT_MESH_SHAPE", "1x1"}}));
}

TEST(Bundle, AnotherSchemaIsRefusedAsThat) {
  const test::TempFolder folder;
  EXPECT_THAT([&] { read_bundle(folder.write(kBundleManifest, R"({"schema_version": "6"})")); },
              test::Fails<InputError>("schema_version must be 5.1, not '6'"));
}

}  // namespace
}  // namespace tapetum::bundles
