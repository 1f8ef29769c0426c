#include "models/common/weights.h"

#include "graph/evaluate.h"
#include "models/common/layers.h"
#include "support/errors.h"
#include "support/sandbox.h"
#include "support/tensors.h"

namespace tapetum {
namespace {

using test::Fails;

class StoredWeights : public testing::Test {
 protected:
  Weights saved(const NamedTensors& tensors) const {
    write_safetensors(folder_ / "model.safetensors", tensors);
    return Weights(Checkpoint::open(folder_ / "model.safetensors"));
  }

 private:
  test::TempFolder folder_;
};

TEST_F(StoredWeights, FindsATensorByItsScopeInAnyFloatType) {
  const Tensor tensor = Tensor::from<float>({2, 2}, {1, -2, 0.5F, 4});
  for (const DType dtype : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
    const Weights weights = saved({{"blocks.3.weight", tensor.cast(dtype)}});
    EXPECT_TRUE(test::close(weights["blocks"][3]["weight"].constant({2, 2}).tensor(), tensor, 0));
    EXPECT_FALSE(weights["blocks"][3].exists());
  }
}

TEST_F(StoredWeights, SaysWhichTensorIsMissingMisshapenOrNotFloat) {
  const Weights weights = saved(
      {{"a.weight", test::random_tensor({2, 3})}, {"counts", Tensor::zeros(DType::kInt8, {2})}});
  EXPECT_THAT([&] { weights["a"]["bias"].constant({2}); }, Fails<ModelError>("no tensor 'a.bias'"));
  EXPECT_THAT(
      [&] {
        weights["a"]["weight"].constant({3, 2});
      },
      Fails<ModelError>("'a.weight' has shape [2, 3], but config.json implies [3, 2]"));
  EXPECT_THAT([&] { weights["counts"].constant({2}); }, Fails<ModelError>("is int8"));
  EXPECT_EQ(weights["a"]["weight"].rows_or(7), 2);
  EXPECT_EQ(weights["absent"].rows_or(7), 7);
}

TEST(GeneratedWeights, DependOnTheNameAlone) {
  const auto tensor = [](const char* name) {
    return Weights::generated()[name].constant({4, 4}).tensor();
  };
  EXPECT_TRUE(test::close(tensor("a"), tensor("a"), 0));
  EXPECT_FALSE(test::close(tensor("a"), tensor("b"), 0.01));
}

TEST(GeneratedWeights, KeepTheSizeOfASignalThroughManyLayers) {
  const Value input = Value::input("x", DType::kFloat32, {4, 64});
  Value x = input;
  for (int i = 0; i < 8; ++i) x = nn::linear(x, Weights::generated()[i], 64);
  const std::vector inputs = {test::random_tensor({4, 64}, 1.73F)};
  const Tensor output = evaluate(Graph{{input}, {{"y", x}}}, inputs).front();

  double power = 0;
  for (const float value : output.values<float>()) power += value * value / output.count();
  EXPECT_GT(power, 0.4);
  EXPECT_LT(power, 2.5);
}

}  // namespace
}  // namespace tapetum
