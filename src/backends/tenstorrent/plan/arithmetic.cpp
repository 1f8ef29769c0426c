#include "backends/tenstorrent/plan/arithmetic.h"

#include <algorithm>

#include "backends/tenstorrent/plan/movement.h"

namespace tapetum::tenstorrent {
namespace {

/// The most axes along which TT-NN broadcasts.
constexpr size_t kMostBroadcastAxes = 5;

Form tiles_of(const Emitter& out, Shape shape) {
  return {std::move(shape), out.element(), Layout::kTiled};
}

/// The array as it is tiled already, if that keeps its rows; otherwise as a matrix.
Array by_rows(const Emitter& out, const Array& x) {
  const std::optional<Shape> held = out.tiled_shape(x);
  return x.reshaped(held && as_rows(*held) == as_rows(x.shape) ? *held : as_rows(x.shape));
}

/// Shapes of one rank that broadcast as `shapes` do, in as few axes as keep the last one apart.
std::vector<Shape> merge_broadcast_axes(const std::vector<Shape>& shapes, const Shape& result) {
  std::vector<Shape> merged(shapes.size(), Shape{1});
  std::vector<bool> before;
  for (size_t axis = 0; axis < result.size(); ++axis) {
    const bool is_last = axis + 1 == result.size();
    if (result[axis] == 1 && !is_last) continue;
    std::vector<bool> repeats;
    repeats.reserve(shapes.size());
    for (const Shape& shape : shapes) repeats.push_back(shape[axis] == 1);
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (is_last || (!before.empty() && repeats != before)) merged[i].push_back(1);
      merged[i].back() *= shapes[i][axis];
    }
    before = repeats;
  }
  return merged;
}

Shape broadcast_of(const std::vector<Shape>& shapes) {
  Shape result = shapes[0];
  for (const Shape& shape : shapes) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      result[axis] = std::max(result[axis], shape[axis]);
    }
  }
  return result;
}

Tensor transpose_matrix(const Tensor& weight) {
  const int64_t rows = weight.dim(0);
  const int64_t columns = weight.count() / rows;
  Tensor result(DType::kFloat32, {columns, rows});
  const auto* from = weight.data<float>();
  auto* to = result.mutable_data<float>();
  for (int64_t first = 0; first < rows; first += kTile) {
    const int64_t end = std::min(first + kTile, rows);
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = first; row < end; ++row) {
        to[column * rows + row] = from[row * columns + column];
      }
    }
  }
  return result;
}

}  // namespace

Array unary(Emitter& out, const std::string& function, const Array& x, std::vector<Argument> more,
            Keywords keywords) {
  const Array view = x.reshaped(out.tiled_shape(x).value_or(as_rows(x.shape)));
  more.insert(more.begin(), out.tiled(view));
  return out.call(function, std::move(more), std::move(keywords), tiles_of(out, view.shape))
      .reshaped(x.shape);
}

Array elementwise(Emitter& out, const std::string& function, const std::vector<Array>& operands) {
  size_t rank = 1;
  for (const Array& operand : operands) rank = std::max(rank, operand.shape.size());
  std::vector<Shape> shapes;
  for (const Array& operand : operands) {
    Shape& shape = shapes.emplace_back(operand.shape);
    shape.insert(shape.begin(), rank - shape.size(), 1);
  }
  const Shape result = broadcast_of(shapes);
  const bool all_alike = std::count(shapes.begin(), shapes.end(), result) == std::ssize(shapes);
  shapes = merge_broadcast_axes(shapes, result);
  std::vector<Array> views = operands;
  if (all_alike) {
    for (const Array& operand : operands) {
      if (operand.contents->constant || !out.tiled_shape(operand)) continue;
      shapes.assign(shapes.size(), *out.tiled_shape(operand));
      break;
    }
  } else if (shapes[0].size() > kMostBroadcastAxes) {
    for (Array& view : views) view = broadcast(out, view, result);
    shapes.assign(shapes.size(), as_rows(result));
  }
  std::vector<Argument> arguments;
  arguments.reserve(views.size());
  for (size_t i = 0; i < views.size(); ++i) {
    arguments.push_back(out.tiled(views[i].reshaped(shapes[i])));
  }
  return out.call(function, std::move(arguments), {}, tiles_of(out, broadcast_of(shapes)))
      .reshaped(result);
}

Array reduce(Emitter& out, const std::string& function, const Array& x, int axis) {
  if (x.dim(axis) == 1) return x;
  auto [shape, at] = around_axis(x.shape, axis);
  const Argument tiles = out.tiled(x.reshaped(shape));
  Shape result = x.shape;
  shape[at] = result[axis] = 1;
  return out
      .call(function, {tiles},
            {{"dim", at}, {"keepdim", true}, {"compute_kernel_config", Emitter::engine(kAccurate)}},
            tiles_of(out, shape))
      .reshaped(result);
}

Array softmax(Emitter& out, const Array& x) {
  const Array rows = by_rows(out, x);
  return out
      .call("softmax", {out.tiled(rows)},
            {{"dim", -1},
             {"numeric_stable", true},
             {"compute_kernel_config", Emitter::engine(kAccurate)}},
            tiles_of(out, rows.shape))
      .reshaped(x.shape);
}

Array linear(Emitter& out, const Array& x, const Array& weight, const Array& bias) {
  // So few inputs are coordinates or raw features, and cost little however they are multiplied.
  const bool is_thin = x.dim(-1) < kTile;
  Policy policy = is_thin ? kAccurate : out.policy();
  if (is_thin && !x.contents->feed) policy.activations = x.element();
  if (out.element() == Element::kFloat32) {
    policy = {policy.activations, std::max(policy.weights, Element::kBfloat16), kAccurate.fidelity};
  }
  Keywords keywords = {{"dtype", out.element()},
                       {"compute_kernel_config", Emitter::engine(policy)}};
  if (bias) keywords.emplace_back("bias", out.tiled(bias));
  const Array rows = by_rows(out, x);
  Shape computed = rows.shape;
  Shape result = x.shape;
  computed.back() = result.back() = weight.dim(1);
  return out
      .call("linear",
            {out.as(rows, Layout::kTiled, policy.activations),
             out.as(weight, Layout::kTiled, policy.weights)},
            std::move(keywords), tiles_of(out, computed))
      .reshaped(result);
}

Array transposed_weight(const Emitter& out, const Tensor& weight) {
  return out.constant({weight.count() / weight.dim(0), weight.dim(0)}, "transpose", weight,
                      transpose_matrix);
}

Array matmul(Emitter& out, const Array& left, const Array& right, bool transposed) {
  // One matrix for the whole batch is a weight to TT-NN, which has no batch axis.
  const Array second = right.dim(0) == 1 ? right.reshaped({right.dim(1), right.dim(2)}) : right;
  Shape shape = left.shape;
  shape.back() = right.dim(transposed ? 1 : 2);
  return out.call("matmul", {out.tiled(left), out.tiled(second)},
                  {{"transpose_b", transposed},
                   {"dtype", out.element()},
                   {"compute_kernel_config", out.engine()}},
                  tiles_of(out, shape));
}

Array take_wide_rows(Emitter& out, const Array& table, const Array& rows) {
  Array taken = take_rows(out, table, rows, Layout::kTiled);
  if (out.element() != Element::kFloat32 || table.element() != Element::kFloat32) return taken;
  const Array rounded =
      out.call("typecast", {out.as(table, Layout::kTiled, Element::kBfloat16), Element::kFloat32},
               {}, {table.shape, Element::kFloat32, Layout::kTiled});
  const Array rest = elementwise(out, "subtract", {table, rounded});
  return elementwise(out, "add", {taken, take_rows(out, rest, rows, Layout::kTiled)});
}

Array pick_columns(Emitter& out, const Array& x, const Ints& sources) {
  const Shape shape = {x.dim(-1), std::ssize(sources)};
  const Array picker = out.constant(shape, "pick " + to_string(sources), {}, [=](const Tensor&) {
    Tensor ones = Tensor::zeros(DType::kFloat32, shape);
    for (int64_t j = 0; j < shape[1]; ++j) {
      if (sources[j] >= 0) ones.mutable_data<float>()[sources[j] * shape[1] + j] = 1;
    }
    return ones;
  });
  const Array rows = by_rows(out, x);
  Shape computed = rows.shape;
  Shape result = x.shape;
  computed.back() = result.back() = shape[1];
  const Element element = x.contents->slots.empty() ? out.element() : x.element();
  return out
      .call("matmul",
            {out.as(rows, Layout::kTiled, element),
             out.as(picker, Layout::kTiled, Element::kBfloat16)},
            {{"dtype", element}, {"compute_kernel_config", Emitter::engine(kAccurate)}},
            {computed, element, Layout::kTiled})
      .reshaped(result);
}

}  // namespace tapetum::tenstorrent
