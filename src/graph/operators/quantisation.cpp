#include <algorithm>
#include <cmath>

#include "graph/operators/families.h"
#include "graph/operators/matrix.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"

namespace tapetum::operators {
namespace {
namespace quantisation_ops {

enum LinearInput { kValues, kScale, kZeroPoint };

/// Checks a scale and a zero point: one for the tensor, one for each slice, or one for each block.
void check_parameters(const ShapeArguments& in) {
  expect_floating(in[kScale], "the scale");
  const int64_t block = in.attributes.get<int64_t>("block_size", 0);
  expect_at_least(block, 0, "block_size");
  for (const int i : {kScale, kZeroPoint}) {
    if (!in[i] || !provably_differ(product(in[i].shape), 1)) continue;
    const int axis = axis_attribute(in.attributes, in[kValues].rank(), 1);
    Dims shape = in[kValues].shape;
    if (block > 0) shape[axis] = divide_up(shape[axis], block);
    expect_shape(in[i], block > 0 ? shape : Dims{shape[axis]}, "the scale and the zero point");
  }
}

/// One number, or a list with one for each slice along `axis`, shaped to broadcast at `rank`.
Tensor per_slice(const Tensor& parameter, int64_t axis, int rank) {
  if (!parameter) return parameter;
  if (parameter.count() == 1) return parameter.reshaped({});
  if (parameter.rank() != 1) return parameter;
  Shape shape(rank - normalise_axis(axis, rank), 1);
  shape[0] = parameter.count();
  return parameter.reshaped(shape);
}

/// A scale or zero point that broadcasts to the values.
Tensor spread(const DataArguments& in, int input) {
  const int64_t axis = in.attributes.get<int64_t>("axis", 1);
  const int64_t block = in.attributes.get<int64_t>("block_size", 0);
  if (block == 0 || in[input].count() <= 1) return per_slice(in[input], axis, in[kValues].rank());
  Ints blocks = every_axis(in[kValues].dim(axis));
  for (int64_t& index : blocks) index /= block;
  return compute("Gather", {in[input], Tensor::vector(blocks)}, {{"axis", axis}});
}

/// `values` less an optional zero point, in a type that holds the difference.
Tensor centred(const Tensor& values, const Tensor& zero_point, DType wide) {
  if (!zero_point) return values.cast(wide);
  return compute("Sub", {values.cast(wide), zero_point.cast(wide)});
}

/// Rounds halves to even, adds an optional zero point, and saturates.
void store_quantised(const Tensor& steps, const Tensor& zero_point, Tensor& output) {
  const DType wide = size_of(output.dtype()) <= 2 ? DType::kFloat32 : DType::kFloat64;
  const Tensor rounded = compute("Round", {steps}).cast(wide);
  store(zero_point ? compute("Add", {rounded, zero_point.cast(wide)}) : rounded, output);
}

Infos quantise_rule(const ShapeArguments& in) {
  check_parameters(in);
  const DType fallback = in[kZeroPoint] ? in[kZeroPoint].dtype : DType::kUInt8;
  const TensorInfo output(dtype_attribute(in.attributes, "output_dtype", fallback),
                          in[kValues].shape);
  expect_integer(output, "the result");
  expect_dtype(in[kZeroPoint], output.dtype, "the zero point, like the result,");
  return {output};
}

void quantise(const DataArguments& in, Outputs out) {
  const DType precision = dtype_attribute(in.attributes, "precision", in[kScale].dtype());
  store_quantised(compute("Div", {in[kValues].cast(precision), spread(in, kScale).cast(precision)}),
                  spread(in, kZeroPoint), out[0]);
}

Infos dequantise_rule(const ShapeArguments& in) {
  check_parameters(in);
  expect_integer(in[kValues], "the input");
  expect_dtype(in[kZeroPoint], in[kValues].dtype, "the zero point, like the input,");
  return {{dtype_attribute(in.attributes, "output_dtype", in[kScale].dtype), in[kValues].shape}};
}

void dequantise(const DataArguments& in, Outputs out) {
  store(compute("Mul", {centred(in[kValues], spread(in, kZeroPoint), DType::kFloat32),
                        spread(in, kScale).cast(DType::kFloat32)}),
        out[0]);
}

Infos dynamic_rule(const ShapeArguments& in) {
  expect_all_float32(in);
  return {{DType::kUInt8, in[0].shape}, {DType::kFloat32, {}}, {DType::kUInt8, {}}};
}

void quantise_dynamically(const DataArguments& in, Outputs out) {
  float lowest = 0;
  float highest = 0;
  for (const float x : in[0].values<float>()) {
    lowest = std::min(lowest, x);
    highest = std::max(highest, x);
  }
  const float scale = highest == lowest ? 1 : (highest - lowest) / UINT8_MAX;
  store(Tensor::scalar(scale), out[1]);
  store(Tensor::scalar(std::nearbyint(-lowest / scale)), out[2]);
  store_quantised(compute("Div", {in[0], out[1]}), out[2], out[0]);
}

void expect_bytes(const TensorInfo& values, const TensorInfo& zero_point) {
  expect_dtype(values, {DType::kInt8, DType::kUInt8}, "each quantised tensor");
  expect_dtype(zero_point, values.dtype, "each zero point, like its tensor,");
}

/// The shape that a floating-point operator would give on tensors of these shapes.
Dims shape_from(std::string_view op, const Infos& operands, const Attributes& attributes) {
  Infos reals;
  for (const TensorInfo& operand : operands) {
    reals.push_back(operand ? TensorInfo(DType::kFloat32, operand.shape) : operand);
  }
  return find_operator(op)->shape_rule({reals, attributes, 1})[0].shape;
}

/// Checks a parameter of a matrix, which may vary along `axis` and from one matrix to the next.
void expect_per_line(const TensorInfo& parameter, const TensorInfo& matrices, int axis) {
  Dims shape = matrices.shape;
  if (matrices.rank() == 1) {
    shape = {1};
  } else if (parameter.rank() == 1) {
    shape = {matrices.dim(axis)};
  } else {
    shape.end()[axis == -1 ? -2 : -1] = 1;
  }
  expect_broadcasts_to(parameter, shape, "each scale and zero point");
}

Infos matmul_integer_rule(const ShapeArguments& in) {
  const Dims shape = shape_from("MatMul", {in[0], in[1]}, {});
  for (const int i : {0, 1}) {
    expect_bytes(in[i], in[i + 2]);
    expect_per_line(in[i + 2], in[i], i == 0 ? -2 : -1);
  }
  return {{DType::kInt32, shape}};
}

void matmul_integer(const DataArguments& in, Outputs out) {
  multiply_words(centred(in[0], per_slice(in[2], 0, 2), DType::kInt16),
                 centred(in[1], per_slice(in[3], 0, 1), DType::kInt16), out[0]);
}

void expect_per_filter(const TensorInfo& parameter, const TensorInfo& weight) {
  expect_broadcasts_to(parameter, {weight.dim(0)}, "the weight's scale and zero point");
}

Infos conv_integer_rule(const ShapeArguments& in) {
  const Dims shape = shape_from("Conv", {in[0], in[1]}, in.attributes);
  for (const int i : {0, 1}) expect_bytes(in[i], in[i + 2]);
  expect_single(in[2], "the input's zero point");
  expect_per_filter(in[3], in[1]);
  return {{DType::kInt32, shape}};
}

/// Sums of products of bytes are exact in double.
void conv_integer(const DataArguments& in, Outputs out) {
  const auto operand = [&](int i) {
    return centred(in[i], per_slice(in[i + 2], 0, in[i].rank()), DType::kFloat64);
  };
  store(compute("Conv", {operand(0), operand(1)}, in.attributes), out[0]);
}

enum QLinearInput {
  kLeft,
  kLeftScale,
  kLeftZero,
  kRight,
  kRightScale,
  kRightZero,
  kResultScale,
  kResultZero,
  kBias,
};

/// Applies the rule of the integer product, and gives the result its own type.
Infos requantised(const ShapeArguments& in, Infos (*integer_rule)(const ShapeArguments&)) {
  for (const int i : {kLeftScale, kRightScale, kResultScale}) expect_floating(in[i], "each scale");
  for (const int i : {kResultScale, kResultZero}) {
    expect_single(in[i], "each of the result's scale and zero point");
  }
  expect_bytes(in[kResultZero], {});
  const Infos operands{in[kLeft], in[kRight], in[kLeftZero], in[kRightZero]};
  return {{in[kResultZero].dtype, integer_rule({operands, in.attributes, 1})[0].shape}};
}

Tensor integer_product(std::string_view op, const DataArguments& in) {
  return compute(op, {in[kLeft], in[kRight], in[kLeftZero], in[kRightZero]}, in.attributes);
}

void requantise(const Tensor& sums, const Tensor& left_scale, const Tensor& right_scale,
                const DataArguments& in, Tensor& output) {
  const DType precision = in[kResultScale].dtype();
  const Tensor scale = compute("Mul", {left_scale.cast(precision), right_scale.cast(precision)});
  const Tensor factor = compute("Div", {scale, in[kResultScale].reshaped({})});
  store_quantised(compute("Mul", {sums.cast(DType::kFloat64), factor.cast(DType::kFloat64)}),
                  in[kResultZero].reshaped({}), output);
}

Infos qlinear_matmul_rule(const ShapeArguments& in) {
  Infos outputs = requantised(in, matmul_integer_rule);
  expect_per_line(in[kLeftScale], in[kLeft], -2);
  expect_per_line(in[kRightScale], in[kRight], -1);
  return outputs;
}

void qlinear_matmul(const DataArguments& in, Outputs out) {
  // The scales broadcast against matrices, so a vector operand's axis must stay in the sums.
  Shape shape = out[0].shape();
  if (in[kRight].rank() == 1) shape.push_back(1);
  if (in[kLeft].rank() == 1) shape.insert(shape.end() - 1, 1);
  requantise(integer_product("MatMulInteger", in).reshaped(shape), per_slice(in[kLeftScale], 0, 2),
             per_slice(in[kRightScale], 0, 1), in, out[0]);
}

Infos qlinear_conv_rule(const ShapeArguments& in) {
  Infos outputs = requantised(in, conv_integer_rule);
  expect_single(in[kLeftScale], "the input's scale");
  expect_per_filter(in[kRightScale], in[kRight]);
  expect_dtype(in[kBias], DType::kInt32, "the bias");
  expect_shape(in[kBias], {in[kRight].dim(0)}, "the bias");
  return outputs;
}

void qlinear_conv(const DataArguments& in, Outputs out) {
  const auto per_channel = [&](int input) { return per_slice(in[input], 1, out[0].rank()); };
  Tensor sums = integer_product("ConvInteger", in);
  if (in[kBias]) sums = compute("Add", {sums, per_channel(kBias)});
  requantise(sums, per_channel(kLeftScale), per_channel(kRightScale), in, out[0]);
}

}  // namespace quantisation_ops
}  // namespace

Family quantisation_family() {
  using namespace quantisation_ops;
  return {
      {"ConvInteger", 2, conv_integer_rule, conv_integer},
      {"DequantizeLinear", 2, dequantise_rule, dequantise},
      {"DynamicQuantizeLinear", 1, dynamic_rule, quantise_dynamically},
      {"MatMulInteger", 2, matmul_integer_rule, matmul_integer},
      {"QLinearConv", kBias, qlinear_conv_rule, qlinear_conv},
      {"QLinearMatMul", kBias, qlinear_matmul_rule, qlinear_matmul},
      {"QuantizeLinear", 2, quantise_rule, quantise},
  };
}

}  // namespace tapetum::operators
