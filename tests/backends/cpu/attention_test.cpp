#include <limits>

#include "fixture.h"
#include "graph/operators/fused.h"

namespace tapetum::test {
namespace {

using Attention = CpuTest;

TEST_F(Attention, AtOddSizes) {
  for (const int64_t width : {1, 14, 16, 33, 96}) {
    for (const auto& [queries, keys] : {std::pair{1, 1}, {7, 300}, {17, 8}, {50, 129}, {100, 7}}) {
      check({op::attention(random({2, queries, 2 * width}, 2), random({2, keys, 2 * width}, 2),
                           random({2, keys, 2 * width}), {.heads = 2})});
    }
  }
}

TEST_F(Attention, ManyQueriesSharePackedKeys) {
  check({op::attention(random({1, 500, 64}), random({1, 260, 64}), random({1, 260, 40}),
                       {.heads = 2})});
}

TEST_F(Attention, BroadcastsABatchOfOne) {
  check({op::attention(random({3, 5, 8}), random({1, 9, 8}), random({1, 9, 8}), {.heads = 2})});
  check({op::attention(random({1, 5, 8}), random({3, 9, 8}), random({3, 9, 8}), {.heads = 2})});
}

TEST_F(Attention, ScoresFarBeyondExpStayFinite) {
  // Scores near 1,000 are themselves rounded by about 1e-4, and the weights inherit that.
  check({op::attention(random({1, 20, 4}, 30), random({1, 300, 4}, 30), random({1, 300, 4}), {})},
        1e-3);
}

TEST_F(Attention, Masks) {
  for (const Shape& shape : {Shape{2, 3, 21, 140}, {2, 1, 1, 140}, {21, 140}, {21, 1}}) {
    Tensor mask = random_tensor(shape, 3);
    for (int64_t i = 0; i < mask.count(); i += 3)
      mask.mutable_data<float>()[i] = -std::numeric_limits<float>::infinity();
    check({op::attention(random({2, 21, 12}), random({2, 140, 12}), random({2, 140, 12}),
                         {.heads = 3, .mask = input(mask)})});
  }
}

TEST_F(Attention, TheLowestFloatMasksLikeAnyOtherNumber) {
  const Tensor mask =
      Tensor::from<float>({3}, std::vector(3, std::numeric_limits<float>::lowest()));
  check({op::attention(random({1, 2, 4}), random({1, 3, 4}), random({1, 3, 4}),
                       {.mask = input(mask)})});
}

TEST_F(Attention, ASeparableMaskIsNeverAddedUp) {
  for (const auto& [batch, heads] : {std::pair{2, 3}, {1, 3}, {2, 1}}) {
    Tensor by_row = random_tensor({batch, heads, 21, 19, 1}, 3);
    by_row.mutable_data<float>()[5] = -std::numeric_limits<float>::infinity();
    const Value sum = op::add(random({batch, heads, 21, 1, 9}, 3), input(by_row));
    const Names ran =
        check({op::attention(random({2, 21, 12}), random({2, 171, 12}), random({2, 171, 12}),
                             {.heads = 3, .mask = op::reshape(sum, {0, 0, 0, -1})})});
    EXPECT_EQ(ran, Names{"Attention"});
  }
}

TEST_F(Attention, RotaryEmbeddings) {
  for (const int64_t width : {2, 14, 64}) {
    const Value query = linear(random({2, 7, 11, 5}), 3 * width);
    check({make_node(fused::kRotary, {query, weight({77, width}), weight({77, width})})});
  }
}

TEST_F(Attention, RelativePositions) {
  for (const auto& [height, width] : {std::pair{3, 5}, {14, 14}, {9, 20}}) {
    const Shape shape = {1, height, width, 28};
    check({op::attention(random(shape), random(shape), random(shape),
                         {.heads = 2,
                          .row_table = weight({height, height, 14}),
                          .column_table = weight({width, width, 14})})});
  }
}

TEST_F(Attention, WindowsWithPaddingTablesAndPooledQueries) {
  for (const int64_t pool : {1, 2}) {
    for (const bool plain : {true, false}) {
      const auto extra = [&](const Shape& shape) { return plain ? Value() : weight(shape); };
      check({make_node(fused::kAttention,
                       {random({2, 14 / pool, 20 / pool, 20}),
                        random({2, 14, 20, 20}),
                        random({2, 14, 20, 12}),
                        {},
                        extra({6 / pool, 6, 10}),
                        extra({8 / pool, 8, 10}),
                        extra({20}),
                        extra({12})},
                       {{"heads", int64_t{2}},
                        {"scale", 0.4F},
                        {"query_window", Ints{6 / pool, 8 / pool}},
                        {"key_window", Ints{6, 8}}})});
    }
  }
}

}  // namespace
}  // namespace tapetum::test
