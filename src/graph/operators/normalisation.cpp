#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/operators/families.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"
#include "graph/operators/strides.h"

namespace tapetum::operators {
namespace {
namespace normalisation_ops {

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

void log_softmax(const DataArguments& in, Outputs out) {
  const Tensor axes = Tensor::vector<int64_t>({in.attributes.get<int64_t>("axis", -1)});
  const Tensor shifted = compute("Sub", {in[0], compute("ReduceMax", {in[0], axes})});
  store(compute("Sub", {shifted, compute("ReduceLogSumExp", {shifted, axes})}), out[0]);
}

Infos lp_norm_rule(const ShapeArguments& in) {
  const int64_t order = in.attributes.get<int64_t>("p", 2);
  if (order != 1 && order != 2) fail<ModelError>("p must be 1 or 2, not {}", order);
  return softmax_rule(in);
}

/// Zeros stay zeros.
void lp_norm(const DataArguments& in, Outputs out) {
  const Tensor axes = Tensor::vector<int64_t>({in.attributes.get<int64_t>("axis", -1)});
  const Tensor norms =
      compute(in.attributes.get<int64_t>("p", 2) == 1 ? "ReduceL1" : "ReduceL2", {in[0], axes});
  const Tensor tiny = Tensor::scalar(std::numeric_limits<double>::denorm_min());
  store(compute("Div", {in[0], compute("Max", {norms, tiny})}), out[0]);
}

double epsilon_of(const Attributes& attributes) {
  const double epsilon = attributes.get<float>("epsilon", 1e-5F);
  if (!(epsilon >= 0)) fail<ModelError>("epsilon must be 0 or more");
  return epsilon;
}

Infos layer_norm_rule(const ShapeArguments& in) {
  const TensorInfo& x = in[0];
  expect_floating(x, "the input");
  for (const int i : {1, 2}) {
    expect_dtype(in[i], x.dtype, "the scale and bias, like the input,");
    expect_broadcasts_to(in[i], x.shape, "the scale and bias");
  }
  epsilon_of(in.attributes);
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
  const double epsilon = epsilon_of(in.attributes);
  for (int64_t row = 0; row < sizes.outer; ++row) {
    const Statistics statistics = standardise(in[0].data<double>() + row * width, width, epsilon,
                                              out[0].mutable_data<double>() + row * width);
    if (out.size() > 1) out[1].mutable_data<double>()[row] = statistics.mean;
    if (out.size() > 2) out[2].mutable_data<double>()[row] = statistics.inverse_deviation;
  }
  scale_and_shift(out[0], in[1], in[2]);
}

Infos rms_norm_rule(const ShapeArguments& in) {
  for (const int i : {0, 1}) expect_floating(in[i], "the input and the scale");
  expect_broadcasts_to(in[1], in[0].shape, "the scale");
  epsilon_of(in.attributes);
  axis_attribute(in.attributes, in[0].rank(), -1);
  return {{in[1].dtype, in[0].shape}};
}

Tensor root_of(const Tensor& variance, const Attributes& attributes) {
  return compute("Sqrt", {compute("Add", {variance, Tensor::scalar(epsilon_of(attributes))})});
}

void rms_norm(const DataArguments& in, Outputs out) {
  const AroundAxis sizes(in[0].shape(), in.attributes.get<int64_t>("axis", -1));
  const Tensor rows = in[0].reshaped({sizes.outer, sizes.length * sizes.inner});
  const Tensor power =
      compute("ReduceMean", {compute("Mul", {rows, rows}), Tensor::vector<int64_t>({1})});
  store(compute("Div", {rows, root_of(power, in.attributes)}), out[0]);
  scale_and_shift(out[0], in[1], {});
}

/// For an input of [batch, channels, ...], and other inputs with a number for each channel.
Infos per_channel_rule(const ShapeArguments& in) {
  expect_rank_at_least(in[0], 2, "the input");
  for (const TensorInfo& input : in.inputs) expect_floating(input, "every input");
  for (const TensorInfo& parameter : in.inputs.subspan(1)) {
    expect_shape(parameter, {in[0].dim(1)}, "each parameter");
  }
  epsilon_of(in.attributes);
  return {{in[0].dtype, in[0].shape}};
}

void scale_and_shift_channels(Tensor& x, const Tensor& scale, const Tensor& bias) {
  Shape shape(x.rank() - 1, 1);
  shape[0] = x.dim(1);
  scale_and_shift(x, scale.reshaped(shape), bias.reshaped(shape));
}

enum BatchNormInput { kInput, kScale, kBias, kMean, kVariance };

Infos batch_norm_rule(const ShapeArguments& in) {
  if (flag_attribute(in.attributes, "training_mode") || in.output_count > 1) {
    fail<ModelError>("training mode is not supported; export the model for inference");
  }
  return per_channel_rule(in);
}

void batch_norm(const DataArguments& in, Outputs out) {
  const Tensor scale = compute("Div", {in[kScale], root_of(in[kVariance], in.attributes)});
  store(in[kInput], out[0]);
  scale_and_shift_channels(out[0], scale,
                           compute("Sub", {in[kBias], compute("Mul", {in[kMean], scale})}));
}

void normalise_groups(const DataArguments& in, int64_t groups, Tensor& output) {
  if (output.count() == 0) return;
  const int64_t width = output.count() / output.dim(0) / groups;
  const double epsilon = epsilon_of(in.attributes);
  for (int64_t start = 0; start < output.count(); start += width) {
    standardise(in[kInput].data<double>() + start, width, epsilon,
                output.mutable_data<double>() + start);
  }
  scale_and_shift_channels(output, in[kScale], in[kBias]);
}

void instance_norm(const DataArguments& in, Outputs out) {
  normalise_groups(in, in[kInput].dim(1), out[0]);
}

Infos group_norm_rule(const ShapeArguments& in) {
  const int64_t groups = in.attributes.get<int64_t>("num_groups");
  expect_at_least(groups, 1, "num_groups");
  divide_exactly(in[kInput].dim(1), groups, "the number of channels");
  return per_channel_rule(in);
}

void group_norm(const DataArguments& in, Outputs out) {
  normalise_groups(in, in.attributes.get<int64_t>("num_groups"), out[0]);
}

}  // namespace normalisation_ops
}  // namespace

Family normalisation_family() {
  using namespace normalisation_ops;
  return {
      {"BatchNormalization", 5, batch_norm_rule, in_double<batch_norm>},
      {"GroupNormalization", 3, group_norm_rule, in_double<group_norm>},
      {"InstanceNormalization", 3, per_channel_rule, in_double<instance_norm>},
      {"LayerNormalization", 2, layer_norm_rule, in_double<layer_norm>},
      {"LogSoftmax", 1, softmax_rule, in_double<log_softmax>},
      {"LpNormalization", 1, lp_norm_rule, in_double<lp_norm>},
      {"RMSNormalization", 2, rms_norm_rule, in_double<rms_norm>},
      {"Softmax", 1, softmax_rule, in_double<softmax>},
  };
}

}  // namespace tapetum::operators
