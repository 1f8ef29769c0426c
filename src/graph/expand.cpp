#include "graph/expand.h"

#include <unordered_map>

#include "graph/builder.h"
#include "graph/expand_deformable.h"
#include "graph/operators/deformable.h"
#include "graph/operators/fused.h"
#include "graph/operators/sparse.h"

namespace tapetum {
namespace {

using enum fused::AttentionInput;

/// Some sizes of a shape, as an int64 vector. Those known now are constants, as in a traced export.
class Sizes {
 public:
  Sizes(int64_t number) : list_(op::ints({number})) {}

  static Sizes of(const Value& x, int axis) { return of(x, axis, axis + 1); }
  static Sizes of(const Value& x, int begin, int end) { return Sizes(op::shape_of(x, begin, end)); }

  const Value& list() const { return list_; }
  bool is_zero() const { return list_.tensor() && *list_.tensor().data<int64_t>() == 0; }

  Sizes operator*(const Sizes& other) const { return Sizes(op::mul(list_, other.list_)); }
  Sizes operator-(const Sizes& other) const { return Sizes(op::sub(list_, other.list_)); }
  Sizes divided_up(const Sizes& divisor) const {
    return Sizes(op::div(op::add(list_, (divisor - 1).list_), divisor.list_));
  }

  static Value joined(std::initializer_list<Sizes> parts) {
    std::vector<Value> lists;
    for (const Sizes& part : parts) lists.push_back(part.list_);
    return Sizes(op::concat(lists, 0)).list_;
  }

 private:
  explicit Sizes(const Value& list)
      : list_(list.tensor() ? Value::constant(list.tensor()) : list) {}

  Value list_;
};

Value reshape(const Value& x, std::initializer_list<Sizes> shape) {
  return make_node("Reshape", {x, Sizes::joined(shape)});
}

Value channels_first(const Value& image) { return op::transpose(image, {0, 3, 1, 2}); }
Value channels_last(const Value& image) { return op::transpose(image, {0, 2, 3, 1}); }

/// Adds `below` rows and `beside` columns of `padding`, or of zeros.
Value pad(Value image, const Sizes& below, const Sizes& beside, const Value& padding) {
  if (below.is_zero() && beside.is_zero()) return image;
  if (!padding) return make_node("Pad", {image, Sizes::joined({0, 0, 0, 0, 0, below, beside, 0})});
  const auto filler = [&](const Sizes& height, const Sizes& width) {
    return op::expand(padding, Sizes::joined({Sizes::of(image, 0), height, width, 1}));
  };
  if (!below.is_zero()) image = op::concat({image, filler(below, Sizes::of(image, 2))}, 1);
  if (!beside.is_zero()) image = op::concat({image, filler(Sizes::of(image, 1), beside)}, 2);
  return image;
}

Value partition(const Value& image, const Ints& window, const Value& padding) {
  const Sizes height = Sizes::of(image, 1);
  const Sizes width = Sizes::of(image, 2);
  const Sizes channels = Sizes::of(image, 3);
  const Sizes down = height.divided_up(window[0]);
  const Sizes across = width.divided_up(window[1]);
  const Value padded = pad(image, down * window[0] - height, across * window[1] - width, padding);
  const Value grid = reshape(padded, {0, down, window[0], across, window[1], channels});
  return reshape(op::transpose(grid, {0, 1, 3, 2, 4, 5}), {-1, window[0], window[1], channels});
}

Value crop(const Value& image, int axis, const Sizes& size) {
  if ((Sizes::of(image, axis) - size).is_zero()) return image;
  return make_node("Slice", {image, op::ints({0}), size.list(), op::ints({axis})});
}

Value merge(const Value& windows, const Sizes& height, const Sizes& width) {
  const Sizes rows = Sizes::of(windows, 1);
  const Sizes columns = Sizes::of(windows, 2);
  const Sizes channels = Sizes::of(windows, 3);
  const Sizes down = height.divided_up(rows);
  const Sizes across = width.divided_up(columns);
  const Value grid = reshape(windows, {-1, down, across, rows, columns, channels});
  const Value padded = reshape(op::transpose(grid, {0, 1, 3, 2, 4, 5}),
                               {0, down * rows, across * columns, channels});
  return crop(crop(padded, 1, height), 2, width);
}

/// [batch, tokens..., heads * width] to [batch, tokens, heads, width].
Value split_heads(const Value& x, int64_t heads) {
  return reshape(x, {0, -1, heads, Sizes::of(x, x.rank() - 1).divided_up(heads)});
}

/// What the tables add to the scores, from the query [batch, heads, tokens, width].
Value relative_positions(const Value& query, const Value& row_table, const Value& column_table) {
  const Value image = reshape(
      query, {-1, Sizes::of(row_table, 0), Sizes::of(column_table, 0), Sizes::of(query, 3)});
  const Value by_row = make_node("Einsum", {image, row_table}, {{"equation", "bhwc,hkc->bhwk"}});
  const Value by_column =
      make_node("Einsum", {image, column_table}, {{"equation", "bhwc,wkc->bhwk"}});
  const Sizes keys = Sizes::of(row_table, 1) * Sizes::of(column_table, 1);
  return reshape(op::add(op::unsqueeze(by_row, 4), op::unsqueeze(by_column, 3)),
                 {-1, Sizes::of(query, 1, 3), keys});
}

Value attend(const std::vector<Value>& in, const Operation& operation) {
  const int64_t heads = operation.attributes.get<int64_t>("heads");
  const Value query = op::transpose(split_heads(in[kQuery], heads), {0, 2, 1, 3});
  const Value key = op::transpose(split_heads(in[kKey], heads), {0, 2, 3, 1});
  const Value value = op::transpose(split_heads(in[kValue], heads), {0, 2, 1, 3});
  const Value scale = op::scalar(operation.attributes.get<float>("scale"));
  Value scores = op::matmul(op::mul(query, scale), key);
  if (in[kRowTable]) {
    scores = op::add(scores, relative_positions(query, in[kRowTable], in[kColumnTable]));
  }
  if (in[kMask]) scores = op::add(scores, in[kMask]);
  Value weights = make_node("Softmax", {scores}, {{"axis", int64_t{-1}}}, operation.name);
  // Softmax gives NaN for a query whose keys are all masked.
  if (in[kMask]) weights = op::where(make_node("IsNaN", {weights}), op::scalar(0), weights);
  return reshape(op::transpose(op::matmul(weights, value), {0, 2, 1, 3}),
                 {0, Sizes::of(in[kQuery], 1, in[kQuery].rank() - 1),
                  Sizes::of(in[kValue], in[kValue].rank() - 1)});
}

/// Once it is cut into windows, a batch of one would no longer broadcast.
Value with_whole_batch(const std::vector<Value>& in, int input) {
  Value image = in[input];
  for (const int other : {kQuery, kKey, kValue}) {
    if (in[other].dim(0) == 1 || in[other].dim(0) == in[input].dim(0)) continue;
    image = op::expand(image, Sizes::joined({Sizes::of(in[other], 0), 1, 1, 1}));
  }
  return image;
}

Value attend_in_windows(const std::vector<Value>& in, const Operation& operation) {
  const auto& query_window = operation.attributes.get<Ints>("query_window");
  const auto& key_window = operation.attributes.get<Ints>("key_window");
  std::vector<Value> cut = in;
  cut[kQuery] = partition(with_whole_batch(in, kQuery), query_window, {});
  cut[kKey] = partition(with_whole_batch(in, kKey), key_window, in[kKeyPadding]);
  cut[kValue] = partition(with_whole_batch(in, kValue), key_window, in[kValuePadding]);
  return merge(attend(cut, operation), Sizes::of(in[kQuery], 1), Sizes::of(in[kQuery], 2));
}

/// The table's -1 picks the last row, so a row of zeros goes there.
Value convolve_sparsely(const std::vector<Value>& in, const Operation& operation) {
  const Value rows = make_node("Pad", {in[0], op::ints({0, 0, 1, 0})});
  const Value patches = make_node("Flatten", {op::gather(rows, op::transpose(in[3], {1, 0}), 0)});
  const Value matrix = op::transpose(make_node("Flatten", {in[1]}), {1, 0});
  const Value product = make_node("MatMul", {patches, matrix}, {}, operation.name);
  return in[2] ? op::add(product, in[2]) : product;
}

Value rotate(const Value& x, const Value& cosines, const Value& sines) {
  const Value heads = reshape(x, {0, Sizes::of(cosines, 0), -1, Sizes::of(cosines, 1)});
  const Value pairs = op::reshape(heads, {0, 0, 0, -1, 2});
  const Value swapped = op::reshape(
      op::concat({op::slice(pairs, 4, 1, 2), op::slice(pairs, 4, 0, 1)}, 4), {0, 0, 0, -1});
  return reshape(
      op::add(op::mul(heads, op::unsqueeze(cosines, 1)), op::mul(swapped, op::unsqueeze(sines, 1))),
      {Sizes::of(x, 0, x.rank())});
}

/// As PyTorch exports it: each group is one instance.
Value normalise_groups(const std::vector<Value>& in, const Operation& operation) {
  const int64_t groups = operation.attributes.get<int64_t>("num_groups");
  const auto each = [&](float number) {
    return Value::constant(Tensor::vector(std::vector(groups, number)));
  };
  const Value image = channels_first(in[0]);
  const Value normal =
      make_node("InstanceNormalization", {op::reshape(image, {0, groups, -1}), each(1), each(0)},
                {{"epsilon", operation.attributes.get<float>("epsilon")}}, operation.name);
  return op::add(op::mul(channels_last(reshape(normal, {Sizes::of(image, 0, 4)})), in[1]), in[2]);
}

bool resizes_some_axes(const Value& value) {
  const Attributes& attributes = value.attributes();
  return value.is("Resize") && attributes.has("axes") && value.info().has_rank &&
         !value.operand(1) && value.operand(3).tensor() && value.operand(3).tensor().count() > 0 &&
         attributes.get<std::string>("keep_aspect_ratio_policy", "stretch") == "stretch";
}

/// Few runtimes take Resize's `axes`, and ONNX Runtime overlooks them when it moves a Transpose.
Value resize_every_axis(const Value& resized, const Value& x) {
  std::vector<Value> sizes;
  std::vector<float> scales;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim& from = x.dim(axis);
    const Dim& to = resized.dim(axis);
    sizes.push_back((to.is_number() ? Sizes(to.number()) : Sizes::of(x, axis)).list());
    if (!to.is_number() || to == from) {
      scales.push_back(1);
    } else if (from.is_number() && from != 0 && to != 0 && to.number() % from.number() == 0) {
      scales.push_back(static_cast<float>(to.number()) / static_cast<float>(from.number()));
    }
  }
  Attributes others;
  for (const auto& [name, value] : resized.attributes().entries()) {
    if (name != "axes") others = others.with(name, value);
  }
  // Whole scales are exact, and unlike sizes they stay constant whatever the batch.
  std::vector<Value> inputs = {x, {}, {}, op::concat(sizes, 0)};
  if (scales.size() == sizes.size()) inputs = {x, {}, Value::constant(Tensor::vector(scales))};
  return make_node("Resize", std::move(inputs), others, resized.node().operation.name);
}

Value expand_operation(const Operation& operation, std::vector<Value> in) {
  const std::string_view name = operation.op->name;
  const Attributes& attributes = operation.attributes;
  in.resize(kAttentionInputs);
  if (name == fused::kLinear) {
    const Value product =
        make_node("MatMul", {in[0], op::transpose(in[1], {1, 0})}, {}, operation.name);
    return in[2] ? op::add(product, in[2]) : product;
  }
  if (name == fused::kConv) {
    return channels_last(make_node("Conv", {channels_first(in[0]), channels_first(in[1]), in[2]},
                                   attributes, operation.name));
  }
  if (name == fused::kDeformConv) return expand_deform_conv(operation, in);
  if (name == fused::kDeformableAttention) return expand_deformable_attention(operation, in);
  if (name == sparse::kConv) return convolve_sparsely(in, operation);
  if (name == fused::kMaxPool) {
    return channels_last(make_node("MaxPool", {channels_first(in[0])}, attributes, operation.name));
  }
  if (name == fused::kRotary) return rotate(in[0], in[1], in[2]);
  if (name == fused::kGroupNorm) return normalise_groups(in, operation);
  if (name == fused::kWindowPartition)
    return partition(in[0], attributes.get<Ints>("window"), in[1]);
  if (name == fused::kWindowMerge) {
    const auto& size = attributes.get<Ints>("size");
    return merge(in[0], size[0], size[1]);
  }
  if (name != fused::kAttention) fail<Error>("{} has no form in standard ONNX", operation.label());
  return attributes.has("key_window") ? attend_in_windows(in, operation) : attend(in, operation);
}

}  // namespace

Graph expand_fused(const Graph& graph) {
  std::unordered_map<const Node*, Value> rebuilt;
  const auto current = [&](const Value& value) {
    const auto found = value ? rebuilt.find(&value.node()) : rebuilt.end();
    return found == rebuilt.end() ? value : found->second.sibling(value.index());
  };
  for (const Value& value : graph.nodes()) {
    const Node& node = value.node();
    std::vector<Value> inputs;
    inputs.reserve(node.inputs.size());
    for (const Value& input : node.inputs) inputs.push_back(current(input));
    if (node.operation.op->name.starts_with("tapetum.")) {
      rebuilt[&node] = expand_operation(node.operation, std::move(inputs));
    } else if (resizes_some_axes(value)) {
      rebuilt[&node] = resize_every_axis(value, inputs[0]);
    } else if (inputs != node.inputs) {
      rebuilt[&node] = make_node(node.operation, std::move(inputs));
    }
  }
  Graph expanded = graph;
  for (NamedValue& output : expanded.outputs) output.value = current(output.value);
  return expanded;
}

}  // namespace tapetum
