#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <future>

#include "graph/evaluate.h"
#include "runtime/session.h"
#include "support/errors.h"
#include "support/graphs.h"

namespace tapetum::test {
namespace {

/// Until the end of the scope, the system refuses to map more than `spare` further bytes.
class LittleMemory {
 public:
  explicit LittleMemory(uint64_t spare) {
    uint64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    getrlimit(RLIMIT_AS, &usual_);
    const rlimit small{.rlim_cur = pages * getpagesize() + spare, .rlim_max = usual_.rlim_max};
    setrlimit(RLIMIT_AS, &small);
  }
  LittleMemory(const LittleMemory&) = delete;
  LittleMemory& operator=(const LittleMemory&) = delete;
  ~LittleMemory() { setrlimit(RLIMIT_AS, &usual_); }

 private:
  rlimit usual_{};
};

TEST(Session, SurvivesAFailedAllocation) {
#ifdef TAPETUM_SANITIZED
  GTEST_SKIP() << "a sanitizer ends the process when an allocation fails";
#endif
  const Value size = Value::input("size", DType::kInt64, {1});
  const Graph ones = {{size}, {{"y", op::relu(op::expand(op::scalar(1), size))}}};
  const Session session(ones, {.threads = 1});
  const auto run = [&](int64_t count) {
    return session.run(std::vector{Tensor::vector<int64_t>({count})})[0].to_vector<float>();
  };
  const Value x = Value::input("x", DType::kFloat32, {1, 4096});
  const Value matrix = op::expand(op::scalar(1), op::ints({8192, 4096}));
  const Graph heavy = {{x}, {{"y", op::linear(x, matrix)}}};

  const LittleMemory little(32 << 20);
  EXPECT_THAT([&] { run(32 << 20); }, Fails<InferenceError>("not enough memory"));
  EXPECT_THAT([&] { return Session(heavy); }, Fails<ModelError>("not enough memory"));
  EXPECT_EQ(run(3), std::vector<float>(3, 1));
}

TEST(Session, ServesManyThreadsWithChangingSizesAndSteadyInputs) {
  const Value image = Value::input("image", DType::kFloat32, {1, 200, 16});
  const Value clicks = Value::input("clicks", DType::kFloat32, {1, Dim::symbol("count"), 16});
  const Value keys = op::gelu(op::linear(image, weight({16, 16})));
  const Graph graph = {{image, clicks}, {{"y", op::attention(clicks, keys, keys, {.heads = 2})}}};
  const Session session(graph, {.precision = Precision::kFp32, .threads = 3, .steady_inputs = 1});

  // More sizes than the session keeps plans for.
  const std::vector images = {random_tensor({1, 200, 16}), random_tensor({1, 200, 16})};
  std::vector<std::vector<Tensor>> cases;
  std::vector<Tensor> expected;
  for (int count = 1; count <= 20; ++count) {
    cases.push_back({images[count / 3 % 2], random_tensor({1, count, 16})});
    expected.push_back(evaluate(graph, cases.back())[0]);
  }
  std::vector<std::future<void>> callers;
  for (const size_t stride : {1, 3, 7, 9}) {
    callers.push_back(std::async(std::launch::async, [&, stride] {
      for (size_t turn = 0; turn < 60; ++turn) {
        const size_t i = turn * stride % cases.size();
        EXPECT_TRUE(close(session.run(cases[i], {.urgent = turn % 2 == 0})[0], expected[i], 2e-5));
      }
    }));
  }
  for (std::future<void>& caller : callers) caller.get();
}

}  // namespace
}  // namespace tapetum::test
