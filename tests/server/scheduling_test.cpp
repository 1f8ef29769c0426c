#include "server/toy.h"

namespace tapetum::test {
namespace {

/// One call is in its network, and the next is decoded and waits for its turn.
class Busy : public ToyServer {
 protected:
  void SetUp() override {
    settings_.most_queued = 2;
    toy_.open = false;
    running_ = submit(running_request_);
    ASSERT_TRUE(eventually([&] { return toy_.started == 1; }));
    next_ = submit({"POST", "/predict", {}, "{}"});
    ASSERT_TRUE(eventually([&] { return toy_.decoded == 2; }));
  }

  std::future<server::Response> queue_up(const server::Request& request, int depth) {
    auto future = submit(request);
    EXPECT_TRUE(eventually([&] {
      return has_metric(fmt::format(R"(tapetum_queue_depth{{queue="bulk"}} {})", depth));
    }));
    return future;
  }

  server::Request running_request_ = {"POST", "/predict", {}, "{}"};
  std::future<server::Response> running_;
  std::future<server::Response> next_;
};

TEST_F(Busy, AFullQueueRefusesSlowWorkButNotClicksOrProbes) {
  auto third = queue_up({"POST", "/predict", {}, "{}"}, 1);
  auto fourth = queue_up({"POST", "/predict", {}, "{}"}, 2);
  server::Response fifth = post("/predict", "{}");
  EXPECT_TRUE(answered(fifth, 503, "queue_full"));
  EXPECT_EQ(fifth.headers["Retry-After"], "1");
  EXPECT_TRUE(answered(post("/predict", R"({"quick": true})"), 200));
  EXPECT_TRUE(answered(post("/predict", R"({"quick": true})" + std::string(100'000, ' ')), 200));
  EXPECT_TRUE(answered(get("/health"), 200));
  EXPECT_EQ(toy_.started, 1);
  EXPECT_EQ(toy_.decoded, 2);

  toy_.open = true;
  for (auto* call : {&running_, &next_, &third, &fourth}) EXPECT_TRUE(answered(call->get(), 200));
}

TEST_F(Busy, WorkForAClientThatLeftIsDroppedAndFreesItsPlace) {
  const server::Request leaving = {"POST", "/predict", {}, "{}"};
  auto third = queue_up(leaving, 1);
  auto fourth = queue_up({"POST", "/predict", {}, "{}"}, 2);
  leaving.cancellation->request();
  auto fifth = submit({"POST", "/predict", {}, "{}"});
  EXPECT_TRUE(answered(third.get(), 499));

  running_request_.cancellation->request();
  EXPECT_TRUE(answered(running_.get(), 499));
  toy_.open = true;
  for (auto* call : {&next_, &fourth, &fifth}) EXPECT_TRUE(answered(call->get(), 200));
  EXPECT_EQ(toy_.decoded, 4);
  EXPECT_EQ(toy_.finished, 3);
}

}  // namespace
}  // namespace tapetum::test
