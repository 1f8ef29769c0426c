#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/operators/families.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"

namespace tapetum::operators {
namespace {
namespace transformer_ops {

// ONNX's own Attention and RotaryEmbedding. Both take [batch, heads, tokens, head width], or
// [batch, tokens, heads * head width] with an attribute that counts the heads.

enum HeadAxis { kBatch, kHeads, kTokens, kWidth };

Dims shape_by_heads(const TensorInfo& x, const Attributes& attributes, std::string_view heads) {
  expect_floating(x, "the input");
  if (x.rank() == 4) return x.shape;
  expect_rank(x, 3, "an input that does not have rank 4");
  const int64_t count = attributes.get<int64_t>(heads);
  expect_at_least(count, 1, heads);
  return {x.dim(0), count, x.dim(1), divide_exactly(x.dim(2), count, "the width")};
}

Tensor by_heads(const Tensor& x, const Attributes& attributes, std::string_view heads) {
  if (x.rank() == 4) return x;
  const int64_t count = attributes.get<int64_t>(heads);
  return transposed(x.reshaped({x.dim(0), x.dim(1), count, x.dim(2) / count}), {0, 2, 1, 3});
}

void store_heads(const Tensor& x, Tensor& output) {
  store(output.rank() == 4 ? x : transposed(x, {0, 2, 1, 3}), output);
}

enum AttentionInput { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyCounts };

/// The shape of the keys or values, with the past ones in front.
Dims present_shape(const ShapeArguments& in, int input, int past) {
  for (const int i : {input, past}) expect_floating(in[i], "the keys and values");
  Dims shape = shape_by_heads(in[input], in.attributes, "kv_num_heads");
  if (!in[past]) return shape;
  expect_rank(in[past], 4, "the past keys and values");
  const Dim tokens = in[past].dim(kTokens);
  expect_shape(in[past], {shape[kBatch], shape[kHeads], tokens, shape[kWidth]},
               "the past keys and values");
  shape[kTokens] = shape[kTokens] + tokens;
  return shape;
}

void check_masks(const ShapeArguments& in, Dims scores) {
  expect_dtype(in[kKeyCounts], DType::kInt64, "nonpad_kv_seqlen");
  expect_shape(in[kKeyCounts], {scores[kBatch]}, "nonpad_kv_seqlen");
  if (!in[kMask]) return;
  // Keys past the end of a short mask are hidden.
  scores.back() = min(scores.back(), in[kMask].dim(-1));
  expect_broadcasts_to(in[kMask], scores, "the mask");
}

Infos attention_rule(const ShapeArguments& in) {
  if (in[kPastKey].present != in[kPastValue].present || (in[kPastKey] && in[kKeyCounts])) {
    fail<ModelError>("give past keys and values together, and not with nonpad_kv_seqlen");
  }
  const Dims query = shape_by_heads(in[kQuery], in.attributes, "q_num_heads");
  const Dims key = present_shape(in, kKey, kPastKey);
  const Dims value = present_shape(in, kValue, kPastValue);
  unify(query[kBatch], key[kBatch], "the batch sizes");
  unify(query[kWidth], key[kWidth], "the head widths of the query and the key");
  for (const int axis : {kBatch, kHeads, kTokens}) {
    unify(key[axis], value[axis], "the sizes of the key and the value");
  }
  divide_exactly(query[kHeads], key[kHeads], "the number of query heads");
  const Dims scores{query[kBatch], query[kHeads], query[kTokens], key[kTokens]};
  check_masks(in, scores);
  const Dims result = in[kQuery].rank() == 4
                          ? Dims{query[kBatch], query[kHeads], query[kTokens], value[kWidth]}
                          : Dims{query[kBatch], query[kTokens], query[kHeads] * value[kWidth]};
  const DType dtype = in[kQuery].dtype;
  Infos outputs{{dtype, result}, {in[kKey].dtype, key}, {in[kValue].dtype, value}, {dtype, scores}};
  outputs.resize(std::clamp(in.output_count, 1, 4));
  return outputs;
}

Tensor present(const DataArguments& in, int input, int past) {
  Tensor fresh = by_heads(in[input], in.attributes, "kv_num_heads");
  if (!in[past]) return fresh;
  return compute("Concat", {in[past].cast(fresh.dtype()), fresh}, {{"axis", int64_t{kTokens}}});
}

/// Repeats each head for the query heads that share it.
Tensor with_heads(const Tensor& x, int64_t heads) {
  if (x.dim(kHeads) == heads) return x;
  Ints sources = every_axis(heads);
  for (int64_t& source : sources) source /= heads / x.dim(kHeads);
  return compute("Gather", {x, Tensor::vector(sources)}, {{"axis", int64_t{kHeads}}});
}

Tensor number_like(const Tensor& like, double number) {
  return Tensor::scalar(number).cast(like.dtype());
}

constexpr double kHidden = -std::numeric_limits<double>::infinity();

/// Whether each query may see each key, by their positions: [batch, 1, queries, keys].
Tensor visibility(const DataArguments& in, const Shape& scores) {
  const int64_t queries = scores[kTokens];
  const int64_t keys = scores.back();
  const int64_t behind = in.attributes.get<int64_t>("left_window_size", -1);
  const int64_t ahead = flag_attribute(in.attributes, "is_causal")
                            ? 0
                            : in.attributes.get<int64_t>("right_window_size", -1);
  Tensor result(DType::kBool, {scores[kBatch], 1, queries, keys});
  bool* visible = result.mutable_data<bool>();
  for (int64_t batch = 0; batch < scores[kBatch]; ++batch) {
    int64_t real_keys = keys;
    int64_t first = in[kPastKey] ? in[kPastKey].dim(kTokens) : 0;
    if (in[kKeyCounts]) {
      real_keys = std::clamp<int64_t>(in[kKeyCounts].data<int64_t>()[batch], 0, keys);
      first = real_keys - queries;
    }
    for (int64_t query = first; query < first + queries; ++query) {
      for (int64_t key = 0; key < keys; ++key) {
        *visible++ = key < real_keys && (behind < 0 || query - key <= behind) &&
                     (ahead < 0 || key - query <= ahead);
      }
    }
  }
  return result;
}

/// What the mask and the positions add to the scores.
Tensor bias_of(const DataArguments& in, const Tensor& scores) {
  const Tensor hidden = number_like(scores, kHidden);
  Tensor bias = number_like(scores, 0);
  if (const Tensor& mask = in[kMask]) {
    Ints pads(2 * static_cast<size_t>(mask.rank()));
    pads.back() = scores.dim(-1) - mask.dim(-1);
    bias = mask.dtype() == DType::kBool ? compute("Where", {mask, bias, hidden})
                                        : mask.cast(scores.dtype());
    bias = compute("Pad", {bias, Tensor::vector(pads), hidden});
  }
  return compute("Where", {visibility(in, scores.shape()), bias, hidden});
}

Tensor capped(const Tensor& scores, float limit) {
  if (limit <= 0) return scores;
  const Tensor cap = number_like(scores, limit);
  return compute("Mul", {compute("Tanh", {compute("Div", {scores, cap})}), cap});
}

/// A query that sees no key gets zeros.
Tensor weights_of(const Tensor& biased, const Tensor& bias, const Attributes& attributes) {
  const DType precision = dtype_attribute(attributes, "softmax_precision", biased.dtype());
  const Tensor weights = compute("Softmax", {biased.cast(precision)}).cast(biased.dtype());
  const Tensor best = compute("ReduceMax", {bias, Tensor::vector<int64_t>({-1})});
  const Tensor is_blind = compute("Equal", {best, number_like(bias, kHidden)});
  return compute("Where", {is_blind, number_like(weights, 0), weights});
}

/// Each stage rounds to the query's type, as the standard's definition does.
void attention(const DataArguments& in, Outputs out) {
  const Tensor query = by_heads(in[kQuery], in.attributes, "q_num_heads");
  const Tensor key = present(in, kKey, kPastKey);
  const Tensor value = present(in, kValue, kPastValue);
  const auto shared = [&](const Tensor& x) {
    return with_heads(x, query.dim(kHeads)).cast(query.dtype());
  };
  const double scale = in.attributes.has("scale") ? in.attributes.get<float>("scale")
                                                  : 1 / std::sqrt(query.dim(kWidth));
  const Tensor root = number_like(query, std::sqrt(scale));
  const Tensor scores =
      compute("MatMul", {compute("Mul", {query, root}),
                         compute("Mul", {transposed(shared(key), {0, 1, 3, 2}), root})});
  const Tensor limited = capped(scores, in.attributes.get<float>("softcap", 0));
  const Tensor bias = bias_of(in, scores);
  const Tensor biased = compute("Add", {limited, bias});
  const Tensor weights = weights_of(biased, bias, in.attributes);
  store_heads(compute("MatMul", {weights, shared(value)}), out[0]);
  if (out.size() > 1) store(key, out[1]);
  if (out.size() > 2) store(value, out[2]);
  if (out.size() > 3) {
    const int64_t stage = in.attributes.get<int64_t>("qk_matmul_output_mode", 0);
    const Tensor stages[] = {scores, limited, biased, weights};
    store(stages[resolve_index(stage, std::ssize(stages))], out[3]);
  }
}

enum RotaryInput { kInput, kCosines, kSines, kPositions };

Infos rotary_rule(const ShapeArguments& in) {
  const Dims x = shape_by_heads(in[kInput], in.attributes, "num_heads");
  const int64_t given = in.attributes.get<int64_t>("rotary_embedding_dim", 0);
  expect_at_least(given, 0, "rotary_embedding_dim");
  expect_at_least(x[kWidth], given, "the head width");
  const Dim pairs = divide_exactly(given == 0 ? x[kWidth] : given, 2, "the rotated width");
  expect_indices(in[kPositions], "the positions");
  expect_broadcasts_to(in[kPositions], {x[kBatch], x[kTokens]}, "the positions");
  for (const int i : {kCosines, kSines}) {
    expect_dtype(in[i], in[kInput].dtype, "each cache, like the input,");
    expect_rank(in[i], in[kPositions] ? 2 : 3, "each cache");
    unify(in[i].dim(-1), pairs, "the width of each cache and half the rotated width");
    if (!in[kPositions]) expect_broadcasts_to(in[i], {x[kBatch], x[kTokens], pairs}, "each cache");
  }
  return {{in[kInput].dtype, in[kInput].shape}};
}

void rotary(const DataArguments& in, Outputs out) {
  Tensor x = by_heads(in[kInput], in.attributes, "num_heads").clone();
  const int64_t tokens = x.dim(kTokens);
  const int64_t pairs = in[kCosines].dim(-1);
  const auto per_token = [&](int cache) {
    const Tensor rows = in[kPositions] ? compute("Gather", {in[cache], in[kPositions]}) : in[cache];
    return compute("Expand", {rows, Tensor::vector<int64_t>({x.dim(kBatch), tokens, pairs})});
  };
  const Tensor cosines = per_token(kCosines);
  const Tensor sines = per_token(kSines);
  const bool interleaved = flag_attribute(in.attributes, "interleaved");
  for (int64_t row = 0; row < x.dim(kBatch) * x.dim(kHeads) * tokens; ++row) {
    const int64_t first = (row / tokens / x.dim(kHeads) * tokens + row % tokens) * pairs;
    const double* cos = cosines.data<double>() + first;
    const double* sin = sines.data<double>() + first;
    double* head = x.mutable_data<double>() + row * x.dim(kWidth);
    for (int64_t i = 0; i < pairs; ++i) {
      double& real = head[interleaved ? 2 * i : i];
      double& imaginary = head[interleaved ? 2 * i + 1 : i + pairs];
      const double turned = cos[i] * real - sin[i] * imaginary;
      imaginary = sin[i] * real + cos[i] * imaginary;
      real = turned;
    }
  }
  store_heads(x, out[0]);
}

}  // namespace transformer_ops
}  // namespace

Family transformer_family() {
  using namespace transformer_ops;
  return {
      {"Attention", 3, attention_rule, attention},
      {"RotaryEmbedding", 3, rotary_rule, in_double<rotary>},
  };
}

}  // namespace tapetum::operators
