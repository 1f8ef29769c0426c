#include <algorithm>

#include "graph/operators/families.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"
#include "graph/operators/sparse.h"

namespace tapetum::operators {
namespace {

Infos argsort_rule(const ShapeArguments& in) {
  expect_dtype(in[0], DType::kInt64, "the keys");
  expect_rank(in[0], 1, "the keys");
  return {{DType::kInt64, in[0].shape}};
}

void argsort(const DataArguments& in, Outputs out) {
  sparse::argsort(in[0].values<int64_t>(), out[0].mutable_data<int64_t>());
}

enum SegmentReduction { kSum, kMean, kMin, kMax };

int segment_reduction(const Attributes& attributes) {
  return choice_attribute(attributes, "reduce", {"sum", "mean", "min", "max"});
}

Infos segment_rule(const ShapeArguments& in) {
  segment_reduction(in.attributes);
  expect_dtype(in[0], DType::kFloat32, "the rows");
  expect_rank(in[0], 2, "the rows");
  expect_dtype(in[1], DType::kInt64, "the starts");
  expect_rank(in[1], 1, "the starts");
  expect_at_least(in[1].dim(0), 1, "the number of starts");
  return {{DType::kFloat32, {in[1].dim(0) - 1, in[0].dim(1)}}};
}

void reduce_segments(const DataArguments& in, Outputs out) {
  const int reduction = segment_reduction(in.attributes);
  const auto starts = in[1].values<int64_t>();
  sparse::check_segments(starts, in[0].dim(0));
  const int64_t width = in[0].dim(1);
  for (int64_t i = 0; i < out[0].count(); ++i) {
    const int64_t begin = starts[i / width];
    const int64_t end = starts[i / width + 1];
    double result = 0;
    for (int64_t row = begin; row < end; ++row) {
      const double x = in[0].data<float>()[row * width + i % width];
      if (reduction == kSum || reduction == kMean) {
        result += reduction == kMean ? x / static_cast<double>(end - begin) : x;
      } else if (row == begin || (reduction == kMax ? x > result : x < result)) {
        result = x;
      }
    }
    out[0].mutable_data<float>()[i] = static_cast<float>(result);
  }
}

template <class T>
void expect_setting(const Attributes& attributes, std::string_view name, const T& only) {
  if (attributes.get<T>(name, only) == only) return;
  fail<ModelError>("this {} is not supported, only a plain submanifold 3x3x3 convolution", name);
}

sparse::Extent extent_of(const Attributes& attributes) {
  const Ints sizes = sizes_attribute(attributes, "spatial_shape", 3, 1);
  return {sizes[0], sizes[1], sizes[2]};
}

Infos indice_pairs_rule(const ShapeArguments& in) {
  expect_dtype(in[0], DType::kInt32, "the voxels");
  expect_rank(in[0], 2, "the voxels");
  const Dim count = in[0].dim(0);
  expect_shape(in[0], {count, 4}, "the voxels");
  extent_of(in.attributes);
  expect_setting(in.attributes, "ksize", Ints(3, 3));
  expect_setting(in.attributes, "stride", Ints(3, 1));
  expect_setting(in.attributes, "dilation", Ints(3, 1));
  expect_setting(in.attributes, "subm", int64_t{1});
  expect_setting(in.attributes, "transpose", int64_t{0});
  Infos outputs = {{DType::kInt32, in[0].shape},
                   {DType::kInt32, {sparse::kTaps, count}},
                   {DType::kInt32, {count, 1}},
                   {DType::kInt32, {count}},
                   {DType::kInt32, {}}};
  outputs.resize(std::clamp(in.output_count, 2, 5));
  return outputs;
}

void indice_pairs(const DataArguments& in, Outputs out) {
  const int64_t count = in[0].dim(0);
  const Tensor table = sparse::find_neighbours(in[0], extent_of(in.attributes), Workers(1));
  Ints masks(count);
  for (int64_t i = 0; i < table.count(); ++i) {
    if (table.data<int32_t>()[i] >= 0) masks[i % count] |= int64_t{1} << (i / count);
  }
  Ints order(count);
  sparse::argsort(masks, order.data());
  const Tensor results[] = {in[0], table, Tensor::vector(masks), Tensor::vector(order),
                            Tensor::scalar(count)};
  for (size_t i = 0; i < out.size(); ++i) store(results[i], out[i]);
}

/// `weight` is [out, taps..., in].
Infos convolved(const TensorInfo& x, const TensorInfo& weight, const TensorInfo& table) {
  expect_dtype(x, DType::kFloat32, "the features");
  expect_dtype(weight, DType::kFloat32, "the weight");
  expect_rank(x, 2, "the features");
  expect_rank_at_least(weight, 3, "the weight");
  unify(x.dim(1), weight.dim(-1), "the channels of the features and the weight");
  expect_dtype(table, DType::kInt32, "the table of neighbours");
  expect_rank(table, 2, "the table of neighbours");
  unify(table.dim(0), product(std::span(weight.shape).subspan(1, weight.rank() - 2)),
        "the taps of the table and the weight");
  return {{DType::kFloat32, {table.dim(1), weight.dim(0)}}};
}

void convolve(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& table,
              Tensor& output) {
  const int64_t depth = x.dim(1);
  const int64_t taps = table.dim(0);
  const int64_t columns = output.dim(1);
  for (int64_t i = 0; i < output.count(); ++i) {
    double sum = bias ? bias.data<float>()[i % columns] : 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int32_t row = table.data<int32_t>()[tap * table.dim(1) + i / columns];
      if (row < 0) continue;
      sum += dot(x.data<float>() + resolve_index(row, x.dim(0)) * depth,
                 weight.data<float>() + (i % columns * taps + tap) * depth, depth);
    }
    output.mutable_data<float>()[i] = static_cast<float>(sum);
  }
}

Infos implicit_gemm_rule(const ShapeArguments& in) {
  expect_setting(in.attributes, "output_scale", 1.0F);
  expect_setting(in.attributes, "output_add_scale", 0.0F);
  expect_setting(in.attributes, "act_type", int64_t{0});
  if (in[5]) fail<ModelError>("a sixth input is not supported");
  return convolved(in[0], in[1], in[2]);
}

void implicit_gemm(const DataArguments& in, Outputs out) {
  convolve(in[0], in[1], {}, in[2], out[0]);
}

Infos sparse_conv_rule(const ShapeArguments& in) {
  if (!in[3]) fail<ModelError>("the table of neighbours is missing");
  expect_rank(in[1], 3, "the weight");
  expect_dtype(in[2], DType::kFloat32, "the bias");
  expect_shape(in[2], {in[1].dim(0)}, "the bias");
  return convolved(in[0], in[1], in[3]);
}

void sparse_conv(const DataArguments& in, Outputs out) {
  convolve(in[0], in[1], in[2], in[3], out[0]);
}

}  // namespace

Family sparse_family() {
  return {
      {sparse::kArgsort, 1, argsort_rule, argsort},
      {sparse::kSegmentCsr, 2, segment_rule, reduce_segments},
      {sparse::kIndicePairs, 1, indice_pairs_rule, indice_pairs},
      {sparse::kImplicitGemm, 3, implicit_gemm_rule, implicit_gemm},
      {sparse::kConv, 2, sparse_conv_rule, sparse_conv},
  };
}

}  // namespace tapetum::operators
