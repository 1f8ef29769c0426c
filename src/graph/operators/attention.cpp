#include <algorithm>
#include <cmath>

#include "graph/operators/families.h"
#include "graph/operators/fused.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"
#include "graph/operators/strides.h"

namespace tapetum::operators {
namespace {
namespace attention_ops {

using enum fused::AttentionInput;

bool is_windowed(const Attributes& attributes) {
  return attributes.has("query_window") || attributes.has("key_window");
}

/// The axes between the batch and the channels.
template <class T>
std::vector<T> tokens_of(const std::vector<T>& shape) {
  return {shape.begin() + 1, shape.end() - 1};
}

/// The tokens that attend to one another: all of them, or one window's.
struct Scope {
  Dims queries;
  Dims keys;
};

Scope window_scope(const ShapeArguments& in) {
  expect_rank(in[kQuery], 4, "a query in windows");
  expect_rank(in[kKey], 4, "a key in windows");
  if (in[kMask]) fail<ModelError>("windows take no mask");
  expect_shape(in[kKeyPadding], {in[kKey].dim(-1)}, "the key's padding");
  expect_shape(in[kValuePadding], {in[kValue].dim(-1)}, "the value's padding");
  const Ints query_window = sizes_attribute(in.attributes, "query_window", 2, 1);
  const Ints key_window = sizes_attribute(in.attributes, "key_window", 2, 1);
  for (const int axis : {0, 1}) {
    unify(divide_up(in[kQuery].dim(axis + 1), query_window[axis]),
          divide_up(in[kKey].dim(axis + 1), key_window[axis]),
          "the query's and the key's numbers of windows");
  }
  return {to_dims(query_window), to_dims(key_window)};
}

Scope global_scope(const ShapeArguments& in) {
  if (in[kKeyPadding] || in[kValuePadding]) fail<ModelError>("only windows take padding");
  return {tokens_of(in[kQuery].shape), tokens_of(in[kKey].shape)};
}

void check_tables(const ShapeArguments& in, const Scope& scope, const Dim& head_width) {
  if (!in[kRowTable] && !in[kColumnTable]) return;
  if (!in[kRowTable] || !in[kColumnTable]) fail<ModelError>("give both tables or neither");
  expect_rank(in[kQuery], 4, "a query with tables");
  expect_rank(in[kKey], 4, "a key with tables");
  expect_shape(in[kRowTable], {scope.queries[0], scope.keys[0], head_width}, "the row table");
  expect_shape(in[kColumnTable], {scope.queries[1], scope.keys[1], head_width}, "the column table");
}

Infos attention_rule(const ShapeArguments& in) {
  expect_all_float32(in);
  const int64_t heads = in.attributes.get<int64_t>("heads");
  expect_at_least(heads, 1, "heads");
  if (!std::isfinite(in.attributes.get<float>("scale"))) fail<ModelError>("scale must be finite");
  Dims batch{1};
  for (const int input : {kQuery, kKey, kValue}) {
    expect_rank_at_least(in[input], 3, "query, key and value");
    expect_at_least(in[input].dim(-1), 1, "the widths of query, key and value");
    divide_exactly(in[input].dim(-1), heads, "the widths of query, key and value");
    batch = broadcast(batch, std::span(in[input].shape).first(1));
  }
  const Dim width = unify(in[kQuery].dim(-1), in[kKey].dim(-1), "the query's and key's widths");
  Dims value_shape = in[kKey].shape;
  value_shape.front() = in[kValue].dim(0);
  value_shape.back() = in[kValue].dim(-1);
  expect_shape(in[kValue], value_shape, "the value, with the key's tokens,");

  const Scope scope = is_windowed(in.attributes) ? window_scope(in) : global_scope(in);
  check_tables(in, scope, floor_div(width, heads));
  expect_broadcasts_to(in[kMask], {batch[0], heads, product(scope.queries), product(scope.keys)},
                       "the mask");
  Dims shape = in[kQuery].shape;
  shape.front() = batch[0];
  shape.back() = in[kValue].dim(-1);
  return {{DType::kFloat32, shape}};
}

/// One head's slices of the tokens of a [batch, tokens..., heads * width] tensor.
struct Heads {
  Heads(const Tensor& tensor, int64_t heads)
      : data(tensor.data<float>()),
        tokens(element_count(tokens_of(tensor.shape()))),
        token_stride(tensor.dim(-1)),
        batch_stride(tensor.dim(0) == 1 ? 0 : tokens * token_stride),
        width(token_stride / heads) {}

  int64_t offset(int64_t batch, int64_t head, int64_t token) const {
    return batch * batch_stride + token * token_stride + head * width;
  }
  const float* at(int64_t batch, int64_t head, int64_t token) const {
    return data + offset(batch, head, token);
  }

  const float* data;
  int64_t tokens;
  int64_t token_stride;
  int64_t batch_stride;
  int64_t width;
};

/// Attention without windows, a query at a time.
class GlobalAttention {
 public:
  explicit GlobalAttention(const DataArguments& in)
      : in_(in),
        heads_(in.attributes.get<int64_t>("heads")),
        scale_(in.attributes.get<float>("scale")),
        query_(in[kQuery], heads_),
        key_(in[kKey], heads_),
        value_(in[kValue], heads_),
        mask_strides_(broadcast_strides(in[kMask].shape(), 4)),
        scores_(key_.tokens),
        sums_(value_.width) {}

  void run(Tensor& output) {
    const Heads layout(output, heads_);
    for (int64_t batch = 0; batch < output.dim(0); ++batch) {
      for (int64_t head = 0; head < heads_; ++head) {
        for (int64_t token = 0; token < query_.tokens; ++token) {
          score(batch, head, token);
          mix(batch, head, output.mutable_data<float>() + layout.offset(batch, head, token));
        }
      }
    }
  }

 private:
  void score(int64_t batch, int64_t head, int64_t token) {
    const float* query = query_.at(batch, head, token);
    for (int64_t i = 0; i < key_.tokens; ++i) {
      scores_[i] = scale_ * dot(query, key_.at(batch, head, i), key_.width);
    }
    if (in_[kRowTable]) add_relative_positions(query, token);
    if (!in_[kMask]) return;
    const float* mask = in_[kMask].data<float>() + batch * mask_strides_[0] +
                        head * mask_strides_[1] + token * mask_strides_[2];
    for (int64_t i = 0; i < key_.tokens; ++i) scores_[i] += mask[i * mask_strides_[3]];
  }

  void add_relative_positions(const float* query, int64_t token) {
    const int64_t rows = in_[kKey].dim(1);
    const int64_t columns = in_[kKey].dim(2);
    const int64_t y = token / in_[kQuery].dim(2);
    const int64_t x = token % in_[kQuery].dim(2);
    const auto term = [&](int table, int64_t entry) {
      return dot(query, in_[table].data<float>() + entry * query_.width, query_.width);
    };
    for (int64_t row = 0; row < rows; ++row) {
      const double gain = term(kRowTable, y * rows + row);
      for (int64_t column = 0; column < columns; ++column) scores_[row * columns + column] += gain;
    }
    for (int64_t column = 0; column < columns; ++column) {
      const double gain = term(kColumnTable, x * columns + column);
      for (int64_t row = 0; row < rows; ++row) scores_[row * columns + column] += gain;
    }
  }

  void mix(int64_t batch, int64_t head, float* result) {
    const double total = exponentiate(scores_.data(), key_.tokens, 1);
    std::fill(sums_.begin(), sums_.end(), 0);
    for (int64_t token = 0; token < value_.tokens; ++token) {
      const float* value = value_.at(batch, head, token);
      const double weight = scores_[token];
      for (int64_t i = 0; i < value_.width; ++i) sums_[i] += weight * value[i];
    }
    for (const double sum : sums_) *result++ = total == 0 ? 0 : static_cast<float>(sum / total);
  }

  const DataArguments& in_;
  int64_t heads_;
  double scale_;
  Heads query_;
  Heads key_;
  Heads value_;
  Ints mask_strides_;
  std::vector<double> scores_;
  std::vector<double> sums_;
};

void attend_in_windows(const DataArguments& in, Tensor& output) {
  const auto cut = [&](int input, std::string_view window, const Tensor& padding) {
    const Tensor image =
        compute("Expand", {in[input], Tensor::vector(Ints{output.dim(0), 1, 1, 1})});
    return compute(fused::kWindowPartition, {image, padding},
                   {{"window", in.attributes.get<Ints>(window)}});
  };
  const Tensor windows = compute(fused::kAttention,
                                 {cut(kQuery, "query_window", {}),
                                  cut(kKey, "key_window", in[kKeyPadding]),
                                  cut(kValue, "key_window", in[kValuePadding]),
                                  {},
                                  in[kRowTable],
                                  in[kColumnTable]},
                                 {{"heads", in.attributes.get<int64_t>("heads")},
                                  {"scale", in.attributes.get<float>("scale")}});
  store(compute(fused::kWindowMerge, {windows}, {{"size", tokens_of(output.shape())}}), output);
}

void attention(const DataArguments& in, Outputs out) {
  if (out[0].count() == 0) return;
  if (is_windowed(in.attributes)) {
    attend_in_windows(in, out[0]);
  } else {
    GlobalAttention(in).run(out[0]);
  }
}

}  // namespace attention_ops
}  // namespace

Family attention_family() {
  using namespace attention_ops;
  return {{fused::kAttention, 3, attention_rule, attention}};
}

}  // namespace tapetum::operators
