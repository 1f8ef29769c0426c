#include <algorithm>
#include <limits>

#include "fixture.h"
#include "graph/operators/fused.h"

namespace tapetum::test {
namespace {

using RowStages = CpuTest;

TEST_F(RowStages, ActivationsAreGoodToAFewRoundings) {
  std::vector<float> numbers = {std::numeric_limits<float>::quiet_NaN(), 1e30F, -1e30F, 100, -100};
  for (int i = -1200; i <= 1200; ++i) numbers.push_back(static_cast<float>(i) / 100);
  const Value x = input(Tensor::vector(numbers));
  check(
      {op::relu(x), op::gelu(x), op::sigmoid(x), make_node("Gelu", {x}, {{"approximate", "tanh"}})},
      4e-7);
}

TEST_F(RowStages, BinaryOperatorsBroadcast) {
  const std::vector<Shape> shapes = {{3, 5, 19}, {5, 19},   {19},     {},
                                     {3, 1, 19}, {3, 5, 1}, {1, 5, 1}};
  for (const Shape& left : shapes) {
    for (const Shape& right : shapes) {
      const Value a = op::relu(random(left));
      const Value b = op::add(op::sigmoid(random(right)), op::scalar(1));
      check({op::sub(a, b), op::div(op::mul(op::add(a, b), a), b)});
    }
  }
}

TEST_F(RowStages, NormsAtOddWidths) {
  for (const int64_t width : {1, 7, 16, 45, 256}) {
    const Value x = random({3, 40, width}, 5);
    const Value normed =
        op::layer_norm(x, weight({width}), width % 2 == 0 ? weight({width}) : Value(), 1e-5F);
    check({op::softmax(op::mul(normed, op::scalar(10)), -1), op::softmax(x, 1), normed});
  }
}

TEST_F(RowStages, LayerNormSurvivesALargeMean) {
  // The inputs are spaced 6e-5 apart, and the mean is rounded as coarsely.
  check({op::layer_norm(op::add(random({4, 96}), op::scalar(1000)), weight({96}), {}, 1e-6F)},
        1e-3);
}

TEST_F(RowStages, EveryTranspose) {
  for (const Shape& shape : {Shape{2, 70, 3, 19}, {1, 5, 1, 4}, {1, 1, 1, 1}, {1, 1500, 3, 1}}) {
    Ints order = {0, 1, 2, 3};
    do {
      check({op::transpose(random(shape), order)}, 0);
    } while (std::next_permutation(order.begin(), order.end()));
  }
}

TEST_F(RowStages, MaxPool) {
  for (const int64_t pad : {0, 1}) {
    check(
        {make_node(
            fused::kMaxPool, {random({2, 9, 8, 21})},
            {{"kernel_shape", Ints{2 + pad, 2}}, {"strides", Ints{2, 2}}, {"pads", Ints(4, pad)}})},
        0);
  }
}

TEST_F(RowStages, PoolingEndsTheProductsPipeline) {
  for (const int64_t height : {2, 30}) {
    const Value x = random({2, height, 18, 10});
    const auto pooled = [&] {
      return make_node(
          fused::kMaxPool, {op::linear(x, weight({21, 10}))},
          {{"kernel_shape", Ints{2, 3}}, {"strides", Ints{2, 3}}, {"pads", Ints(4, 0)}});
    };
    EXPECT_EQ(check({op::add(op::relu(pooled()), pooled())}),
              (Names{"Transpose", "Linear", "MaxPool", "Linear", "MaxPool", "Relu", "Add"}));
  }
}

TEST_F(RowStages, Resize) {
  for (const char* mode : {"nearest", "linear", "cubic"}) {
    const Value y = make_node("Resize", {random({2, 5, 9, 19}), {}, {}, op::ints({11, 4})},
                              {{"mode", mode}, {"axes", Ints{1, 2}}});
    EXPECT_EQ(check({op::relu(y)}), (Names{"Resize", "Relu"}));
  }
}

TEST_F(RowStages, GroupNormFarFromZero) {
  for (const int64_t channels : {3, 51}) {
    const Value x = op::add(random({2, 23, 17, channels}), op::scalar(20));
    check({make_node(fused::kGroupNorm, {x, weight({channels}), weight({channels})},
                     {{"num_groups", int64_t{3}}, {"epsilon", 1e-5F}})});
  }
}

}  // namespace
}  // namespace tapetum::test
