#include <limits>

#include "backends/cpu/fixture.h"
#include "compiler/optimise.h"
#include "graph/expand.h"
#include "graph/operators/deformable.h"
#include "graph/operators/fused.h"

namespace tapetum::test {
namespace {

using Sampling = CpuTest;

const Attributes kSameSize = {
    {"strides", Ints{1, 1}}, {"pads", Ints{1, 1, 1, 1}}, {"dilations", Ints{1, 1}}};

TEST_F(Sampling, DeformConvAtOddSizes) {
  const Attributes sliding = {
      {"strides", Ints{2, 1}}, {"pads", Ints{1, 0, 2, 1}}, {"dilations", Ints{1, 2}}};
  for (const int64_t channels : {1, 19, 245}) {
    for (const std::string mask : {"none", "plain", "sigmoid"}) {
      const Value y = make_node(fused::kDeformConv,
                                {random({2, 7, 9, channels}), weight({5, 3, 2, channels}, 0.05F),
                                 weight({5}), random({2, 4, 8, mask == "none" ? 12 : 18}, 3)},
                                sliding.with("mask", mask));
      EXPECT_EQ(check({op::relu(y)}), (Names{"Deformed patches", "DeformConv+Relu"}));
    }
  }
}

TEST_F(Sampling, ExportedDeformConvBecomesOnePipelineAgain) {
  const Value x = random({1, 12, 13, 8});
  const Value steering = make_node(fused::kConv, {x, weight({27, 3, 3, 8}, 0.1F)}, kSameSize);
  const Value y = make_node(fused::kDeformConv, {x, weight({4, 3, 3, 8}, 0.1F), {}, steering},
                            kSameSize.with("mask", "sigmoid"));
  const Graph again = optimise(expand_fused(graph({y})));
  EXPECT_TRUE(close(evaluate(again, data)[0], evaluate(graph({y}), data)[0], 1e-5));
  EXPECT_EQ(check({again.outputs[0].value}),
            (Names{"Patches", "Conv", "Deformed patches", "DeformConv"}));
}

TEST_F(Sampling, StandardDeformConvTakesAnyMask) {
  for (const bool masked : {false, true}) {
    const Value y = make_node("DeformConv",
                              {random({2, 3, 6, 5}), weight({4, 3, 3, 3}), random({2, 18, 6, 5}, 2),
                               weight({4}), masked ? random({2, 9, 6, 5}) : Value()},
                              kSameSize);
    const Graph improved = optimise(graph({y}));
    EXPECT_EQ(census(improved)["tapetum.DeformConv"], 1);
    EXPECT_TRUE(close(evaluate(improved, data)[0], evaluate(graph({y}), data)[0], 1e-5));
  }
}

TEST_F(Sampling, DeformableAttentionAtOddSizes) {
  for (const int64_t head_width : {1, 7, 32, 51}) {
    for (const int64_t queries : {1, 150}) {
      std::vector<int32_t> sources(queries * 3);
      for (size_t i = 0; i < sources.size(); ++i) sources[i] = i * i % 11 - 2;
      const Value x = random({queries, 16});
      const Value y =
          make_node(fused::kDeformableAttention,
                    {random({4, 5, 6, 3 * head_width}), linear(x, 3 * 6 * 2), linear(x, 3 * 6),
                     random({queries, 3, 2, 2}), input(Tensor::from({queries, 3}, sources))},
                    {{"heads", int64_t{3}}});
      EXPECT_EQ(check({linear(y, 5)}).size(), 4);
    }
  }
}

TEST_F(Sampling, PlacesThatAreNotFiniteReadNothing) {
  const Tensor places = Tensor::from<float>(
      {3, 2}, {NAN, 0, 0, std::numeric_limits<float>::infinity(), -3e38F, 1e20F});
  const Value y =
      make_node(fused::kDeformableAttention,
                {random({1, 4, 4, 8}), input(places), random({3, 1}), random({3, 1, 1, 2})},
                {{"heads", int64_t{1}}});
  EXPECT_TRUE(close(evaluate(graph({y}), data)[0], Tensor::zeros(DType::kFloat32, {3, 8}), 0));
  check({y});
}

}  // namespace
}  // namespace tapetum::test
