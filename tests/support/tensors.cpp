#include "support/tensors.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace tapetum::test {

Tensor random_tensor(const Shape& shape, float scale) {
  static std::mt19937 generator(1);
  std::uniform_real_distribution<float> spread(-scale, scale);
  Tensor tensor(DType::kFloat32, shape);
  std::generate_n(tensor.mutable_data<float>(), tensor.count(), [&] { return spread(generator); });
  return tensor;
}

testing::AssertionResult close(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return testing::AssertionFailure()
           << "got " << describe(actual) << ", expected " << describe(expected);
  }
  const auto got = actual.to_vector<double>();
  const auto wanted = expected.to_vector<double>();
  for (size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    const double allowed = tolerance * std::max(1.0, std::abs(wanted[i]));
    if (std::isinf(wanted[i]) || !(std::abs(got[i] - wanted[i]) <= allowed)) {
      return testing::AssertionFailure() << "element " << i << " of " << describe(actual) << " is "
                                         << got[i] << ", expected " << wanted[i];
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace tapetum::test
