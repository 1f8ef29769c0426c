#include "graph/operators/families.h"
#include "graph/operators/fused.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"

namespace tapetum::operators {
namespace {
namespace channels_ops {

Infos rotary_rule(const ShapeArguments& in) {
  expect_all_float32(in);
  expect_rank_at_least(in[0], 3, "the input");
  expect_rank(in[1], 2, "the cosines");
  const Dim width = in[1].dim(1);
  const Dims table = {product(std::span(in[0].shape).subspan(1, in[0].rank() - 2)), width};
  for (const int i : {1, 2}) expect_shape(in[i], table, "the cosines and the sines");
  expect_at_least(width, 2, "the head width");
  divide_exactly(width, 2, "the head width");
  divide_exactly(in[0].dim(-1), width, "the number of channels");
  return {{DType::kFloat32, in[0].shape}};
}

void rotary(const DataArguments& in, Outputs out) {
  const float* x = in[0].data<float>();
  const float* cosines = in[1].data<float>();
  const float* sines = in[2].data<float>();
  const int64_t width = in[1].dim(1);
  for (int64_t i = 0; i < out[0].count(); ++i) {
    const int64_t entry = i / in[0].dim(-1) % in[1].dim(0) * width + i % width;
    out[0].mutable_data<float>()[i] = x[i] * cosines[entry] + x[i ^ 1] * sines[entry];
  }
}

Infos group_norm_rule(const ShapeArguments& in) {
  expect_all_float32(in);
  expect_rank(in[0], 4, "the image");
  for (const int i : {1, 2}) expect_shape(in[i], {in[0].dim(3)}, "the scale and bias");
  const int64_t groups = in.attributes.get<int64_t>("num_groups");
  expect_at_least(groups, 1, "num_groups");
  divide_exactly(in[0].dim(3), groups, "the number of channels");
  if (!(in.attributes.get<float>("epsilon") >= 0)) fail<ModelError>("epsilon must be 0 or more");
  return {{DType::kFloat32, in[0].shape}};
}

void group_norm(const DataArguments& in, Outputs out) {
  run_channels_last("GroupNormalization", {in[0], in[1], in[2]}, in.attributes, out[0]);
}

}  // namespace channels_ops
}  // namespace

Family channels_family() {
  using namespace channels_ops;
  return {{fused::kRotary, 3, rotary_rule, rotary},
          {fused::kGroupNorm, 3, group_norm_rule, group_norm}};
}

}  // namespace tapetum::operators
