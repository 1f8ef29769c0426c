#include "media/base64.h"
#include "server/toy.h"
#include "support/errors.h"

namespace tapetum::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

using Routes = ToyServer;

TEST_F(Routes, AreAliveAtOnceButReadyOnlyWhenWarmAndNotDraining) {
  server::Handler& handler = create();
  EXPECT_TRUE(answered(get("/v2/health/live"), 200));
  EXPECT_TRUE(answered(get("/v1/models"), 200, R"("id":"other")"));
  EXPECT_TRUE(answered(get("/health"), 503, "loading"));
  EXPECT_TRUE(answered(get("/v2/health/ready"), 503));
  EXPECT_TRUE(answered(get("/v2/models/toy/ready"), 503));
  EXPECT_TRUE(answered(get("/info"), 503, "loading"));
  EXPECT_EQ(post("/predict", "{}").headers["Retry-After"], "1");

  handler.load(nullptr);
  EXPECT_TRUE(answered(get("/health"), 200, R"({"status":"ok"})"));
  EXPECT_TRUE(answered(get("/v2/models/toy/versions/1/ready"), 200, R"("ready":true)"));

  handler.begin_drain();
  EXPECT_TRUE(answered(get("/health"), 503, "draining"));
  EXPECT_TRUE(answered(get("/v2/health/live"), 200));
  EXPECT_TRUE(answered(post("/predict", "{}"), 200));
}

TEST_F(Routes, ReachEachModelByName) {
  EXPECT_TRUE(answered(get("/info?x=1"), 200, R"("name":"toy")"));
  EXPECT_TRUE(answered(get("/models/other/info"), 200, R"("name":"other")"));
  EXPECT_TRUE(answered(post("/models/%6fther/predict", R"({"scale": 2})"), 200, R"("scale":2)"));
  EXPECT_TRUE(has_metric(R"(tapetum_stage_seconds_count{model="other",stage="network"} 1)"));
  EXPECT_TRUE(answered(post("/models/third/predict", "{}"), 404, "model_not_found"));
  EXPECT_TRUE(answered(get("/v2/models/toy/versions/2"), 404));
}

TEST_F(Routes, RefuseUnknownPathsAndMethods) {
  for (const char* path : {"/embed", "", "*", "//", "/models/toy/health", "/web/../openapi.json",
                           "/web/..%2fsrc%2fserver%2fopenapi.json"}) {
    EXPECT_TRUE(answered(get(path), 404, "not_found")) << path;
  }
  EXPECT_TRUE(answered(post("/embed", "{}"), 404));
  EXPECT_EQ(get("/predict").headers["Allow"], "POST");
  EXPECT_TRUE(answered(post("/health", ""), 405));
  EXPECT_TRUE(has_metric(R"(tapetum_requests_total{route="unknown",status="404"} 7)"));
}

TEST_F(Routes, NameTheFieldAtFaultAndThenWork) {
  settings_.most_body_bytes = 100;
  EXPECT_TRUE(answered(post("/predict", "{"), 400, "the body is not valid JSON"));
  EXPECT_TRUE(answered(post("/predict", R"({"scael": 1})"), 400, "unknown field 'scael'"));
  EXPECT_TRUE(answered(post("/predict", R"({"scale": 10})"), 400, "scale must be a number from"));
  EXPECT_TRUE(answered(post("/predict", std::string(101, ' ')), 413, "too_large"));
  EXPECT_TRUE(answered(post("/predict", "{}", {{"content-encoding", "gzip"}}), 415, "gzip"));
  EXPECT_TRUE(answered(post("/predict", R"({"fails": true})"), 500, "inference_failed"));
  EXPECT_THAT(logged().back(), HasSubstr(R"(message="the toy broke")"));
  EXPECT_THAT(post("/predict", "{}").headers["Server-Timing"],
              ContainsRegex("read;dur=.*decode;dur=.*network;dur=.*reply;dur=.*queue;dur="));
}

TEST_F(Routes, RefuseJsonOfTooManyValuesUnparsed) {
  EXPECT_TRUE(answered(post("/predict", std::string(8'000'001, ',')), 413, "over 8000000 values"));
}

TEST_F(Routes, AreDescribedForEachModel) {
  Json api = Json::parse(get("/openapi.json").body);
  EXPECT_FALSE(api.contains("security"));
  EXPECT_TRUE(api["paths"]["/models/other/predict"]["post"]["requestBody"]["content"]
                 ["application/json"]["schema"]["properties"]
                     .contains("clouds"));
  for (const auto& path : api["paths"].items()) {
    std::string target = path.key();
    if (const size_t place = target.find("{model}"); place != target.npos) {
      target.replace(place, 7, "toy");
    }
    const int status = path.value().contains("get") ? get(target).status : post(target, "").status;
    EXPECT_EQ(status, path.value().contains("get") ? 200 : 400) << target;
  }
}

TEST(Handler, RefusesBadSettings) {
  const auto start = [](const server::Settings& settings, const char* name = "b") {
    return [=] { server::Handler(settings, {{"a"}, {name}}, {}); };
  };
  EXPECT_THAT(start({}, "a"), Fails<InputError>("two models are named a"));
  EXPECT_THAT(start({}, "b/c"), Fails<InputError>("model name 'b/c'"));
  EXPECT_THAT(start({.allowed_hosts = {"https://a.test"}}), Fails<InputError>("--allow-host"));
  EXPECT_THAT(start({.cors_origins = {"a.test"}}), Fails<InputError>("--cors-origin"));
  EXPECT_THAT(start({.label_studio_url = "file:///"}), Fails<InputError>("LABEL_STUDIO_URL"));
}

using Access = ToyServer;

TEST_F(Access, OnLoopbackOnlyKnownNamesMayBeTheHost) {
  settings_.allowed_hosts = {"Sam.test"};
  for (const char* host : {"localhost:20000", "127.0.0.1", "[::1]:80", "sam.test.:443"}) {
    EXPECT_TRUE(answered(get("/info", {{"host", host}}), 200)) << host;
  }
  for (const char* host :
       {"other.test", "localhost.other.test", "127.0.0.1.test", "localhost, a"}) {
    EXPECT_TRUE(answered(get("/", {{"host", host}}), 403, "--allow-host")) << host;
  }
}

TEST_F(Access, ElsewhereAnyNameMay) {
  settings_.host = "0.0.0.0";
  EXPECT_TRUE(answered(get("/info", {{"host", "other.test"}}), 200));
}

TEST_F(Access, OtherSitesPagesMustBeListed) {
  settings_.cors_origins = {"https://App.test:443/"};
  settings_.api_key = "key";
  const auto from = [&](const char* origin) {
    return get("/health", {{"host", "localhost:1"}, {"origin", origin}});
  };
  EXPECT_TRUE(answered(from("http://localhost:1"), 200));
  EXPECT_EQ(from("https://app.test").headers["Access-Control-Allow-Origin"], "https://app.test");
  for (const char* origin : {"http://localhost:2", "http://app.test", "null"}) {
    EXPECT_TRUE(answered(from(origin), 403, "--cors-origin")) << origin;
    EXPECT_FALSE(from(origin).headers.contains("Access-Control-Allow-Origin"));
  }
  server::Response preflight =
      submit({"OPTIONS", "/predict", {{"origin", "https://app.test"}}}).get();
  EXPECT_EQ(preflight.status, 204);
  EXPECT_THAT(preflight.headers["Access-Control-Allow-Headers"], HasSubstr("Authorization"));
}

TEST_F(Access, TheKeyGuardsAllButHealthAndTheList) {
  settings_.api_key = "s3:cret";
  for (const char* path : {"/health", "/v1/models", "/v2/health/live", "/v2/models/toy/ready"}) {
    EXPECT_TRUE(answered(get(path), 200)) << path;
  }
  for (const char* path : {"/info", "/metrics", "/openapi.json", "/v2", "/v2/models/toy"}) {
    EXPECT_TRUE(answered(get(path), 401, "missing")) << path;
  }
  const auto with = [&](const std::string& value) {
    return post("/predict", "{}", {{"authorization", value}});
  };
  EXPECT_TRUE(answered(with("bearer s3:cret"), 200));
  EXPECT_TRUE(answered(with("Basic " + encode_base64("anyone:s3:cret")), 200));
  for (const char* wrong : {"Bearer s3:cre", "Bearer ", "s3:cret", "Basic ?", "Other s3:cret"}) {
    EXPECT_EQ(with(wrong).headers["WWW-Authenticate"], "Bearer") << wrong;
  }
  EXPECT_EQ(handler().screen({"POST", "/predict"}).value().status, 401);
  EXPECT_THAT(logged(), testing::Each(Not(HasSubstr("cre"))));
}

using Logs = ToyServer;

TEST_F(Logs, KeepUsersTextWithinOneValueOfOneLine) {
  server::Response response =
      get("/a\n\033[2J status=200\"?secret", {{"x-request-id", "a\r\nSet-Cookie: b"}});
  EXPECT_THAT(response.headers["X-Request-Id"], testing::MatchesRegex("[0-9a-f]{16}"));
  EXPECT_THAT(logged().back(),
              HasSubstr(fmt::format(
                  R"( id={} client="" method=GET path="/a\\x0a\\x1b[2J status=200\"" status=404 )",
                  response.headers["X-Request-Id"])));
}

TEST_F(Logs, HaveOneLineForEachRequestAndNothingOfItsBody) {
  log_.json = true;
  handler();
  const size_t before = logged().size();
  EXPECT_TRUE(answered(post("/predict", R"({"private": 1})", {{"x-request-id", "mine-1"}}), 400));
  ASSERT_EQ(logged().size(), before + 1);
  EXPECT_THAT(logged().back(), Not(HasSubstr("private")));
  Json line = Json::parse(logged().back());
  EXPECT_EQ(line["id"], "mine-1");
  EXPECT_EQ(line["error"], "bad_input");
}

}  // namespace
}  // namespace tapetum::test
