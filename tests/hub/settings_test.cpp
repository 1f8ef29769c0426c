#include "hub/settings.h"
#include "hub/fixture.h"

namespace tapetum::test {
namespace {

using HubEnvironment = Hub;

TEST_F(HubEnvironment, TheTokenGoesToTheHubAlone) {
  home.write(".cache/huggingface/token", "\xef\xbb\xbfsecret\r\n");
  open().file(kWeights);
  EXPECT_EQ(hub.server.take_requests().back().headers["authorization"], "Bearer secret");
  EXPECT_FALSE(hub.storage.take_requests().at(0).headers.contains("authorization"));
  open().file(kConfig);
  EXPECT_EQ(hub.server.take_requests().back().headers["authorization"], "Bearer secret");
}

TEST_F(HubEnvironment, ChoosesTheToken) {
  set("HF_TOKEN_PATH", home.write("elsewhere", "filed"));
  EXPECT_EQ(hub_token(), "filed");
  set("HF_TOKEN", " given\n");
  EXPECT_EQ(hub_token(), "given");
  set("HF_TOKEN", "one\r\nX-Other: two");
  EXPECT_THAT(hub_token, Fails<ModelError>("line break"));
  set("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
  EXPECT_EQ(hub_token(), "");
}

TEST_F(HubEnvironment, ChoosesTheCache) {
  const auto after_setting = [&](const char* name, const char* value) {
    set(name, value);
    return HubSettings::from_environment().cache;
  };
  EXPECT_EQ(after_setting("XDG_CACHE_HOME", "/x"), "/x/huggingface/hub");
  EXPECT_EQ(after_setting("HF_HOME", "~/h"), home / "h/hub");
  EXPECT_EQ(after_setting("HUGGINGFACE_HUB_CACHE", "/old"), "/old");
  EXPECT_EQ(after_setting("HF_HUB_CACHE", "/new"), "/new");
}

TEST_F(HubEnvironment, TamesTimeoutsAndChecksTheEndpoint) {
  set("HF_HUB_ETAG_TIMEOUT", "1500000000");
  set("HF_HUB_DOWNLOAD_TIMEOUT", "soon");
  EXPECT_EQ(HubSettings::from_environment().metadata_timeout_s, 600);
  EXPECT_EQ(HubSettings::from_environment().download_timeout_s, 10);
  set("HF_ENDPOINT", "not an address");
  EXPECT_THAT(fetching(kConfig), Fails<ModelError>("HF_ENDPOINT is not an address"));
}

TEST_F(HubEnvironment, UsesAProxy) {
  MockServer proxy([](const Request&) { return Reply{.status = 403}; });
  set("http_proxy", proxy.url());
  EXPECT_THAT(fetching(kConfig), Fails<ModelError>("403"));
  EXPECT_THAT(proxy.take_requests().at(0).target, testing::StartsWith(hub.server.url()));
  set("no_proxy", "127.0.0.1");
  EXPECT_EQ(contents_of(open().file(kConfig)), "hello\n");
}

}  // namespace
}  // namespace tapetum::test
