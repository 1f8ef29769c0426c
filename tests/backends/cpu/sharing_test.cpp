#include <gtest/gtest.h>

#include <atomic>

#include "backends/cpu/rows/pipeline_plan.h"

namespace tapetum::cpu {
namespace {

/// Runs a pipeline of one make-believe product, checks that it covers each part of each row once,
/// and returns in how many pieces.
int pieces(int64_t rows, int threads) {
  constexpr int64_t kParts = 16;
  std::vector<std::atomic<int>> visits(rows * kParts);
  std::atomic<int> calls = 0;
  const auto run = [&](const Block& block) {
    ++calls;
    for (int64_t row = block.first; row < block.first + block.count; ++row) {
      for (int64_t part = block.first_part; part < block.end_part; ++part)
        ++visits[row * kParts + part];
    }
  };
  const PipelinePlan plan({{run, {.flops = 2.0 * rows * 768 * 768}, kParts}},
                          {.rows = rows, .row_multiple = 8, .widest = 768}, threads);
  const Workers workers(threads);
  plan({.workers = workers});
  for (const std::atomic<int>& count : visits) EXPECT_EQ(count, 1);
  return calls;
}

TEST(Sharing, ALargeMachineGetsAtLeast64Tasks) {
  for (const int threads : {16, 24, 64}) {
    for (const int64_t rows : {1024, 3000, 4096}) EXPECT_GE(pieces(rows, threads), 64);
  }
}

TEST(Sharing, AFewRowsAreSharedByColumns) { EXPECT_GE(pieces(7, 2), 2); }

}  // namespace
}  // namespace tapetum::cpu
