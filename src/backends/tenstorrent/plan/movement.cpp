#include "backends/tenstorrent/plan/movement.h"

#include <algorithm>
#include <numeric>

namespace tapetum::tenstorrent {
namespace {

/// `cut` is where along the axis the call begins or ends a piece.
Layout layout_to_move(const Emitter& out, const Array& x, int axis, int64_t cut) {
  if (!has_short_rows(x.shape)) return Layout::kTiled;
  const std::optional<Shape> held = out.tiled_shape(x);
  const bool whole_tiles = axis < x.rank() - 2 || cut % kTile == 0;
  return held && same_tiles(*held, x.shape) && whole_tiles ? Layout::kTiled : Layout::kRowMajor;
}

/// What comes from the host has no type of its own yet.
Element element_to_move(const Emitter& out, const Array& x) {
  return x.contents->constant || x.contents->feed ? out.element() : x.element();
}

Shape with_size(Shape shape, int axis, int64_t size) {
  shape[axis] = size;
  return shape;
}

/// The same permutation without axes of size 1, and with neighbours that stay so as one. A last
/// axis that stays last is left alone, or every row would have to be copied first.
std::pair<Shape, Ints> simplify_permutation(Shape shape, Ints order) {
  const auto drop = [&](int64_t axis) {
    shape.erase(shape.begin() + axis);
    std::erase(order, axis);
    for (int64_t& other : order) other -= other > axis ? 1 : 0;
  };
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) drop(axis);
  }
  if (std::is_sorted(order.begin(), order.end())) return {};
  for (int64_t axis = std::ssize(shape) - 1; axis > 0; --axis) {
    const auto place = std::find(order.begin(), order.end(), axis);
    const bool stays_last = axis == std::ssize(shape) - 1 && order.back() == axis;
    if (stays_last || place == order.begin() || *(place - 1) != axis - 1) continue;
    shape[axis - 1] *= shape[axis];
    drop(axis);
  }
  return {shape, order};
}

Shape in_order(const Shape& shape, const Ints& order) {
  Shape permuted;
  for (const int64_t axis : order) permuted.push_back(shape[axis]);
  return permuted;
}

}  // namespace

std::pair<Shape, int> around_axis(const Shape& shape, int axis) {
  const int last = static_cast<int>(shape.size()) - 1;
  const std::span<const int64_t> sizes(shape);
  Shape merged = {element_count(sizes.first(axis)), shape[axis]};
  if (axis == last) return {merged, 1};
  const int64_t between = element_count(sizes.subspan(axis + 1, last - axis - 1));
  if (between > 1) merged.push_back(between);
  merged.push_back(shape[last]);
  return {merged, 1};
}

Array permute(Emitter& out, const Array& x, const Ints& order) {
  const Shape result = in_order(x.shape, order);
  const auto [shape, simple] = simplify_permutation(x.shape, order);
  if (simple.empty()) return x.reshaped(result);
  const Array view = x.reshaped(shape);
  const Shape moved = in_order(shape, simple);
  const int last = view.rank() - 1;
  const bool swaps_in_tiles = simple[last] == last - 1 && simple[last - 1] == last &&
                              std::min(shape[last], shape[last - 1]) >= kTile / 2;
  const bool keeps_tiles = simple[last] == last && simple[last - 1] == last - 1;
  const Layout layout = swaps_in_tiles || !has_short_rows(moved)
                            ? Layout::kTiled
                            : layout_to_move(out, view, last, keeps_tiles ? 0 : 1);
  const Element element = element_to_move(out, x);
  return out.call("permute", {out.as(view, layout, element), simple}, {}, {moved, element, layout})
      .reshaped(result);
}

Array slice(Emitter& out, const Array& x, int axis, int64_t begin, int64_t count, int64_t step) {
  if (count == x.dim(axis)) return x;
  const auto [shape, at] = around_axis(x.shape, axis);
  const Array view = x.reshaped(shape);
  const Layout layout = layout_to_move(out, view, at, step == 1 ? begin : 1);
  const Element element = element_to_move(out, x);
  return out
      .call("slice",
            {out.as(view, layout, element), with_size(Shape(shape.size(), 0), at, begin),
             with_size(shape, at, begin + (count - 1) * step + 1),
             with_size(Shape(shape.size(), 1), at, step)},
            {}, {with_size(shape, at, count), element, layout})
      .reshaped(with_size(x.shape, axis, count));
}

Array concat(Emitter& out, const std::vector<Array>& parts, int axis) {
  if (parts.size() == 1) return parts[0];
  const auto view_of = [&](const Array& part) {
    return part.reshaped(around_axis(part.shape, axis).first);
  };
  int64_t total = 0;
  int64_t cuts = 0;
  Element element = Element::kBfloat16;
  for (const Array& part : parts) {
    total += part.dim(axis);
    cuts = std::gcd(cuts, part.dim(axis));
    if (!part.contents->constant) element = std::max(element, element_to_move(out, part));
  }
  element = std::min(element, out.element());
  const Shape result = with_size(parts[0].shape, axis, total);
  const auto [shape, at] = around_axis(result, axis);
  const bool tiled = !has_short_rows(shape) ||
                     std::any_of(parts.begin(), parts.end(), [&, at = at](const Array& part) {
                       return layout_to_move(out, view_of(part), at, cuts) == Layout::kTiled;
                     });
  const Layout layout = tiled ? Layout::kTiled : Layout::kRowMajor;
  std::vector<Argument> tensors;
  tensors.reserve(parts.size());
  for (const Array& part : parts) tensors.push_back(out.as(view_of(part), layout, element));
  return out.call("concat", {Argument::list(tensors), at}, {}, {shape, element, layout})
      .reshaped(result);
}

Array pad(Emitter& out, const Array& x, int axis, int64_t before, int64_t after, double value) {
  if (before == 0 && after == 0) return x;
  const auto [shape, at] = around_axis(x.shape, axis);
  std::vector<Argument> amounts(shape.size(), Shape{0, 0});
  amounts[at] = Shape{before, after};
  const int64_t size = before + x.dim(axis) + after;
  const Array view = x.reshaped(shape);
  // Tiles cannot be padded in front.
  const Layout layout = before > 0 ? Layout::kRowMajor : layout_to_move(out, view, at, x.dim(axis));
  const Element element = element_to_move(out, x);
  return out
      .call("pad", {out.as(view, layout, element), Argument::list(amounts), value}, {},
            {with_size(shape, at, size), element, layout})
      .reshaped(with_size(x.shape, axis, size));
}

Array repeat(Emitter& out, const Array& x, int axis, int64_t times) {
  if (times == 1) return x;
  const auto [shape, at] = around_axis(x.shape, axis);
  const Array view = x.reshaped(shape);
  const Layout layout = layout_to_move(out, view, at, x.dim(axis));
  const Element element = element_to_move(out, x);
  return out
      .call("repeat", {out.as(view, layout, element), with_size(Shape(shape.size(), 1), at, times)},
            {}, {with_size(shape, at, shape[at] * times), element, layout})
      .reshaped(with_size(x.shape, axis, x.dim(axis) * times));
}

Array broadcast(Emitter& out, const Array& x, const Shape& shape) {
  Shape aligned = x.shape;
  aligned.insert(aligned.begin(), shape.size() - aligned.size(), 1);
  Array result = x.reshaped(aligned);
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    result = repeat(out, result, axis, shape[axis] / aligned[axis]);
  }
  return result;
}

Array take_rows(Emitter& out, const Array& table, const Array& indices, Layout layout) {
  // A list is one row to TT-NN, and a core reads a whole row to get at any of it.
  const int64_t count = element_count(indices.shape);
  const bool is_list = indices.rank() < 2 || indices.dim(-1) < kTile;
  const int64_t width = !is_list             ? indices.dim(-1)
                        : count % kTile == 0 ? std::gcd(count, 1024)
                                             : count;
  const Array lists = indices.reshaped({-1, width});
  Shape shape = indices.shape;
  shape.push_back(table.dim(1));
  return out
      .call("embedding",
            {out.as(lists, Layout::kRowMajor, Element::kUInt32),
             out.as(table, Layout::kRowMajor, Element::kBfloat16)},
            {{"layout", layout}}, {{lists.dim(0), width, table.dim(1)}, Element::kBfloat16, layout})
      .reshaped(shape);
}

}  // namespace tapetum::tenstorrent
