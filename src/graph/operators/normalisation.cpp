#include <algorithm>
#include <cmath>

#include "graph/operators/families.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"
#include "graph/operators/strides.h"

namespace tapetum::operators {
namespace {

Infos softmax_rule(const ShapeArguments& in) {
  expect_floating(in[0], "the input");
  normalise_axis(in.attributes.get<int64_t>("axis", -1), in[0].rank());
  return {{in[0].dtype, in[0].shape}};
}

void softmax(const DataArguments& in, Outputs out) {
  if (out[0].count() == 0) return;
  const AroundAxis sizes(in[0].shape(), in.attributes.get<int64_t>("axis", -1));
  store(in[0], out[0]);
  for (int64_t block = 0; block < sizes.outer; ++block) {
    double* scores = out[0].mutable_data<double>() + block * sizes.length * sizes.inner;
    for (int64_t lane = 0; lane < sizes.inner; ++lane, ++scores) {
      const double factor = 1 / exponentiate(scores, sizes.length, sizes.inner);
      for (int64_t i = 0; i < sizes.length; ++i) scores[i * sizes.inner] *= factor;
    }
  }
}

constexpr float kDefaultEpsilon = 1e-5F;

Infos layer_norm_rule(const ShapeArguments& in) {
  const TensorInfo& x = in[0];
  expect_floating(x, "the input");
  for (const int i : {1, 2}) {
    expect_dtype(in[i], x.dtype, "the scale and bias, like the input,");
    expect_broadcasts_to(in[i], x.shape, "the scale and bias");
  }
  if (!(in.attributes.get<float>("epsilon", kDefaultEpsilon) >= 0)) {
    fail<ModelError>("epsilon must be 0 or more");
  }
  const int64_t stash = in.attributes.get<int64_t>("stash_type", 1);
  if (stash != static_cast<int>(DType::kFloat32) && stash != static_cast<int>(DType::kBFloat16)) {
    fail<ModelError>("stash_type must be 1 (float32) or 16 (bfloat16), not {}", stash);
  }
  const int axis = normalise_axis(in.attributes.get<int64_t>("axis", -1), x.rank());
  TensorInfo statistic(static_cast<DType>(stash), x.shape);
  std::fill(statistic.shape.begin() + axis, statistic.shape.end(), 1);
  Infos outputs{{x.dtype, x.shape}};
  outputs.resize(std::clamp(in.output_count, 1, 3), statistic);
  return outputs;
}

struct Statistics {
  double mean;
  double inverse_deviation;
};

Statistics standardise(const double* x, int64_t count, double epsilon, double* result) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += x[i];
  const double mean = sum / count;
  double squares = 0;
  for (int64_t i = 0; i < count; ++i) squares += (x[i] - mean) * (x[i] - mean);
  const double inverse_deviation = 1 / std::sqrt(squares / count + epsilon);
  for (int64_t i = 0; i < count; ++i) result[i] = (x[i] - mean) * inverse_deviation;
  return {mean, inverse_deviation};
}

void scale_and_shift(Tensor& x, const Tensor& scale, const Tensor& bias) {
  const Tensor operands[] = {scale, bias ? bias : Tensor::scalar(0.0)};
  const double* factors = operands[0].data<double>();
  const double* terms = operands[1].data<double>();
  double* value = x.mutable_data<double>();
  for (RowWalk row = RowWalk::broadcasting(x, operands); row; row.next()) {
    for (int64_t i = 0; i < row.length(); ++i, ++value) {
      *value = *value * factors[row.offset(0) + i * row.step(0)] +
               terms[row.offset(1) + i * row.step(1)];
    }
  }
}

void layer_norm(const DataArguments& in, Outputs out) {
  const AroundAxis sizes(in[0].shape(), in.attributes.get<int64_t>("axis", -1));
  const int64_t width = sizes.length * sizes.inner;
  const double epsilon = in.attributes.get<float>("epsilon", kDefaultEpsilon);
  for (int64_t row = 0; row < sizes.outer; ++row) {
    const Statistics statistics = standardise(in[0].data<double>() + row * width, width, epsilon,
                                              out[0].mutable_data<double>() + row * width);
    if (out.size() > 1) out[1].mutable_data<double>()[row] = statistics.mean;
    if (out.size() > 2) out[2].mutable_data<double>()[row] = statistics.inverse_deviation;
  }
  scale_and_shift(out[0], in[1], in[2]);
}

}  // namespace

Family normalisation_family() {
  return {
      {"LayerNormalization", 2, layer_norm_rule, in_double<layer_norm>},
      {"Softmax", 1, softmax_rule, in_double<softmax>},
  };
}

}  // namespace tapetum::operators
