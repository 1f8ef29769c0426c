#pragma once

#include <limits>

#include "graph/operators/deformable.h"
#include "graph/operators/fused.h"
#include "graph/operators/sparse.h"
#include "support/graphs.h"

namespace tapetum::test {

struct FusedSample {
  std::string name;
  Graph graph;
  std::vector<Tensor> data;
};

/// Small graphs that use every form of every operator in fused.h, with symbols for sizes.
inline std::vector<FusedSample> fused_samples() {
  const Dim batch = Dim::symbol("batch");
  std::vector<FusedSample> samples;
  const auto add = [&](const std::string& name, const auto& build) {
    Sample sample;
    const Value output = build(sample);
    samples.push_back({name, sample.graph({output}), sample.data});
  };
  const auto image = [&](Sample& sample, int64_t height, int64_t width, int64_t channels) {
    return sample.input(random_tensor({2, height, width, channels}),
                        {batch, height, width, channels});
  };
  const auto any_image = [&](Sample& sample) {
    return sample.input(random_tensor({2, 5, 7, 8}),
                        {batch, Dim::symbol("height"), Dim::symbol("width"), 8});
  };
  const auto tokens = [&](Sample& sample, const std::string& symbol, int64_t count) {
    return sample.input(random_tensor({2, count, 8}), {batch, Dim::symbol(symbol), 8});
  };
  const Attributes sliding = {{"strides", Ints{2, 1}}, {"pads", Ints{1, 0, 0, 1}}};
  const Attributes heads = {{"heads", int64_t{2}}, {"scale", 0.4F}};

  add("linear", [&](Sample& s) {
    return op::linear(op::linear(tokens(s, "count", 3), weight({48, 8}), weight({48})),
                      weight({4, 48}));
  });
  add("conv", [&](Sample& s) {
    return make_node(fused::kConv, {any_image(s), weight({6, 3, 2, 8}), weight({6})},
                     sliding.with("dilations", Ints{1, 2}));
  });
  add("deform_conv", [&](Sample& s) {
    const Value x = image(s, 5, 7, 8);
    return make_node(fused::kDeformConv, {x, weight({6, 3, 2, 8}), weight({6}), image(s, 2, 6, 18)},
                     sliding.with("dilations", Ints{1, 2}).with("mask", "sigmoid"));
  });
  add("deformable_attention", [&](Sample& s) {
    const auto rows = [&](const Tensor& tensor) {
      Dims shape = to_dims(tensor.shape());
      shape[0] = Dim::symbol("queries");
      return s.input(tensor, shape);
    };
    return make_node(fused::kDeformableAttention,
                     {s.random({3, 4, 5, 8}), rows(random_tensor({4, 16}, 3)),
                      rows(random_tensor({4, 8})), rows(random_tensor({4, 2, 2, 2})),
                      rows(Tensor::from<int32_t>({4, 2}, {0, 2, 1, -1, -1, 3, 2, 1}))},
                     {{"heads", int64_t{2}}});
  });
  add("deformable_self_attention", [&](Sample& s) {
    return make_node(
        fused::kDeformableAttention,
        {s.random({1, 4, 5, 8}), s.random({9, 12}, 3), s.random({9, 6}), s.random({9, 1, 1, 2})},
        {{"heads", int64_t{2}}});
  });
  add("sparse_conv", [&](Sample& s) {
    const Dim voxels = Dim::symbol("voxels");
    const Value x = s.input(random_tensor({3, 4}), {voxels, 4});
    const Value table = s.input(Tensor::from<int32_t>({2, 3}, {0, 1, 2, -1, 0, -1}), {2, voxels});
    return make_node(sparse::kConv, {x, weight({5, 2, 4}), weight({5}), table});
  });
  add("max_pool", [&](Sample& s) {
    return make_node(fused::kMaxPool, {any_image(s)}, sliding.with("kernel_shape", Ints{3, 2}));
  });
  add("rotary", [&](Sample& s) {
    return make_node(fused::kRotary, {image(s, 2, 3, 12), weight({6, 4}), weight({6, 4})});
  });
  add("group_norm", [&](Sample& s) {
    return make_node(fused::kGroupNorm, {any_image(s), weight({8}), weight({8})},
                     {{"num_groups", int64_t{2}}, {"epsilon", 1e-3F}});
  });
  for (const int64_t width : {14, 9}) {
    add("resize_to_" + std::to_string(width), [&](Sample& s) {
      const Value planar = op::transpose(image(s, 5, 7, 8), {0, 3, 1, 2});
      const Value resized = op::interpolate(planar, {10, width}, op::Interpolation::kNearest);
      return op::linear(op::transpose(resized, {0, 2, 3, 1}), weight({4, 8}));
    });
  }
  add("whole_windows", [&](Sample& s) { return op::window_partition(image(s, 4, 6, 3), 2); });
  add("padded_windows", [&](Sample& s) {
    return make_node(fused::kWindowPartition, {any_image(s), weight({8})},
                     {{"window", Ints{2, 3}}});
  });
  add("merge", [&](Sample& s) {
    return op::window_merge(op::relu(op::window_partition(image(s, 5, 7, 3), 3)), 5, 7);
  });
  add("cross_attention", [&](Sample& s) {
    const Value query = tokens(s, "queries", 3);
    return op::attention(query, tokens(s, "keys", 5), s.random({1, 5, 12}), {.heads = 2});
  });
  add("masked_attention", [&](Sample& s) {
    constexpr float kNever = -std::numeric_limits<float>::infinity();
    const Value x = tokens(s, "count", 2);
    const Value mask = s.input(Tensor::from<float>({2, 2}, {kNever, kNever, 0.5F, -1}));
    return op::attention(x, x, x, {.heads = 2, .mask = mask});
  });
  add("attention_with_tables", [&](Sample& s) {
    const Value query = image(s, 2, 3, 8);
    const Value key = image(s, 4, 5, 8);
    return make_node(fused::kAttention, {query, key, key, {}, weight({2, 4, 4}), weight({3, 5, 4})},
                     heads);
  });
  add("attention_in_windows", [&](Sample& s) {
    const Value query = s.random({1, 3, 4, 8});
    const Value key = image(s, 5, 7, 8);
    return make_node(fused::kAttention,
                     {query, key, key, {}, weight({2, 4, 4}), weight({3, 6, 4}), weight({8}), {}},
                     heads.with("query_window", Ints{2, 3}).with("key_window", Ints{4, 6}));
  });
  return samples;
}

}  // namespace tapetum::test
