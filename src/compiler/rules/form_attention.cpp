#include <cmath>
#include <numeric>

#include "compiler/attention/relative_positions.h"
#include "compiler/attention/scores.h"
#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "graph/builder.h"
#include "graph/operators/fused.h"

namespace tapetum::rules {
namespace {

/// The softmax over the last axis that `weights` holds, if nothing else needs it.
Value softmax_in(const Value& weights, const Uses& uses) {
  Value found = before_reshaping(weights);
  if (!uses.single(weights) || !uses.single(found)) return {};
  // PyTorch zeroes the rows whose keys are all masked, as our operator does.
  if (found.is("Where") && found.operand(0).is("IsNaN") && number_in(found.operand(1)) == 0 &&
      found.operand(0).operand(0) == found.operand(2)) {
    found = Value(found.operand(2));
  }
  return found.is("Softmax") && spans_last_axis(found) && found.dim(-1) == weights.dim(-1)
             ? found
             : Value();
}

/// How many consecutive matrices lie side by side in their sources' channels. Any divisor of the
/// number of matrices would be right; this one spares the copies.
int64_t count_heads(std::initializer_list<StridedView> operands) {
  int64_t heads = 0;
  for (const StridedView& operand : operands) {
    if (operand.axes[0].empty()) continue;
    const Factor& fastest = operand.axes[0].back();
    if (fastest.size.is_number() && fastest.stride == operand.shape()[2]) {
      heads = std::gcd(heads, fastest.size.number());
    }
  }
  return std::max<int64_t>(heads, 1);
}

/// Lays out [matrices, tokens, width] operands as the fused operator takes them.
class Layout {
 public:
  Layout(const Dim& matrices, int64_t heads, const Sizes& sizes)
      : batch_(floor_div(matrices, heads)), heads_(heads), sizes_(sizes) {}

  /// The tokens as the image that they came from, if they did, so that windows can be absorbed.
  Dims tokens_of(const StridedView& operand) const {
    const Dim count = operand.shape()[1];
    Value origin = operand.source;
    while (is_reshaping(origin) || is_tokenwise(origin)) origin = Value(origin.operand(0));
    const bool is_image =
        origin.rank() == 4 && origin.dim(0) == batch_ && origin.dim(1) * origin.dim(2) == count;
    return is_image ? Dims{origin.dim(1), origin.dim(2)} : Dims{count};
  }

  /// [batch, tokens..., heads * width], with a batch of one if the operand only repeats.
  Value side_by_side(const StridedView& operand, Dims tokens) const {
    tokens.insert(tokens.begin(), batch_);
    tokens.push_back(operand.shape()[2] * heads_);
    StridedView view = by_head(operand).permuted({0, 2, 1, 3}).reshaped(tokens);
    if (view && is_repeated(view.axes[0])) view.axes[0].clear();
    return view.build(sizes_);
  }

  /// Their sum. Absent if there are none, or if one cannot be built.
  Value mask(const std::vector<StridedView>& biases) const {
    Value sum;
    for (const StridedView& bias : biases) {
      const Value term = by_head(bias).compacted().build(sizes_);
      if (!term) return {};
      sum = sum ? op::add(sum, term) : term;
    }
    return sum;
  }

  /// The fused operator's result, laid out as the product that it replaces.
  Value restore(const Value& attention, const Value& product) const {
    Dims full = attention.shape();
    full[0] = batch_;
    return StridedView::of(attention)
        .broadcast(full)
        .reshaped({batch_, product.dim(-2), heads_, product.dim(-1)})
        .permuted({0, 2, 1, 3})
        .reshaped(product.shape())
        .build(sizes_);
  }

 private:
  StridedView by_head(const StridedView& view) const {
    const Dims shape = view.shape();
    return view.reshaped({batch_, heads_, shape[1], shape[2]});
  }

  Dim batch_;
  int64_t heads_;
  const Sizes& sizes_;
};

Value fuse(const Value& product, Scores scores, const StridedView& mixed, const std::string& name,
           const Sizes& sizes) {
  const PositionTables tables = take_relative_positions(scores);
  const int64_t heads = count_heads({scores.query, scores.key, mixed});
  const Layout layout(mixed.shape()[0], heads, sizes);
  const op::AttentionOptions options{.heads = heads,
                                     .scale = static_cast<float>(scores.scale),
                                     .mask = layout.mask(scores.biases),
                                     .row_table = tables.rows.build(sizes),
                                     .column_table = tables.columns.build(sizes),
                                     .name = name};
  if (!std::isnormal(options.scale) || (!scores.biases.empty() && !options.mask)) return {};
  if (tables.rows && !(options.row_table && options.column_table)) return {};

  const auto tokens_of = [&](const StridedView& operand, int table_axis) {
    return tables.rows
               ? Dims{options.row_table.dim(table_axis), options.column_table.dim(table_axis)}
               : layout.tokens_of(operand);
  };
  const Dims keys = tokens_of(scores.key, 1);
  Value query = layout.side_by_side(scores.query, tokens_of(scores.query, 0));
  const Value key = layout.side_by_side(scores.key, keys);
  const Value value = layout.side_by_side(mixed, keys);
  if (!query || !key || !value) return {};
  // Where only the mask tells the batch apart, the query must bring its size.
  if (options.mask && query.dim(0) == 1 && key.dim(0) == 1 && value.dim(0) == 1) {
    Dims shape = query.shape();
    shape[0] = options.mask.dim(0);
    query = sizes.expand(query, shape);
  }
  return query ? layout.restore(op::attention(query, key, value, options), product) : query;
}

}  // namespace

Value form_attention(const Value& value, const Surroundings& around) {
  if (!value.is("MatMul") || value.dtype() != DType::kFloat32 || is_empty(value)) return {};
  const Value& weights = value.operand(0);
  if (weights.rank() < 2 || value.operand(1).rank() < 2) return {};
  const Value softmax = softmax_in(weights, around.uses);
  const StridedView mixed =
      softmax ? as_matrices(StridedView::trace(value.operand(1)), value) : StridedView();
  if (!mixed) return {};

  const Dims shape = {mixed.shape()[0], value.dim(-2), mixed.shape()[1]};
  if (weights.dim(-1) != shape[2] || product(weights.shape()) != product(shape)) return {};
  const auto scores = analyse_scores(softmax.operand(0), shape);
  if (!scores || scores->query.shape()[2] != scores->key.shape()[2]) return {};
  if (!scores->query.shape()[2].is_number() || !value.dim(-1).is_number()) return {};
  return fuse(value, *scores, mixed, node_name(softmax), around.sizes);
}

}  // namespace tapetum::rules
