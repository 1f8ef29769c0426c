#include "compiler/view.h"

#include <algorithm>
#include <cmath>

#include "compiler/patterns.h"
#include "graph/builder.h"
#include "graph/unknown_rank.h"

namespace tapetum {
namespace {

/// Keeps tracing linear in the size of the graph. Real chains are far shorter.
constexpr size_t kLongestChain = 32;

void append(Axis& axis, const Factor& factor) {
  if (factor.size == 1) return;
  if (!axis.empty() && axis.back().stride == factor.size * factor.stride) {
    axis.back() = {axis.back().size * factor.size, factor.stride};
  } else {
    axis.push_back(factor);
  }
}

Dim size_of(const Axis& axis) {
  Dim size = 1;
  for (const Factor& factor : axis) size = size * factor.size;
  return size;
}

StridedView moved(const StridedView& view, const Value& move) {
  if (move.is("Transpose")) return view.permuted(permutation_of(move));
  return move.is("Expand") ? view.broadcast(move.shape()) : view.reshaped(move.shape());
}

StridedView trace_chain(Value value, bool through_scales) {
  struct Step {
    Value result;
    std::optional<Scaled> scaled;
  };
  std::vector<Step> steps;
  while (steps.size() < kLongestChain) {
    const std::optional<Scaled> scaled = through_scales ? as_scaled(value) : std::nullopt;
    if (!scaled && !is_reshaping(value) && !value.is("Transpose") && !value.is("Expand")) break;
    if (!has_known_ranks(value.node())) break;
    steps.push_back({value, scaled});
    value = scaled ? scaled->value : Value(value.operand(0));
  }
  StridedView view = StridedView::of(value);
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    if (step->scaled) {
      view.scale *= step->scaled->scale;
    } else {
      view = moved(view, step->result);
    }
    if (!view) view = StridedView::of(step->result);
  }
  return view;
}

/// The positions of `factors`, slowest first in the source, if they cover it exactly once.
std::optional<Ints> storage_order(const Axis& factors, const Dim& count) {
  Ints order(factors.size());
  Dim stride = 1;
  for (auto place = order.rbegin(); place != order.rend(); ++place) {
    const auto next = std::find_if(factors.begin(), factors.end(),
                                   [&](const Factor& factor) { return factor.stride == stride; });
    if (next == factors.end()) return std::nullopt;
    *place = next - factors.begin();
    stride = stride * next->size;
  }
  return stride == count ? std::optional(order) : std::nullopt;
}

/// The source's elements in the order of `factors`, of which none repeats.
Value reorder(const Value& source, const Axis& factors, const Sizes& sizes) {
  const auto order = storage_order(factors, product(source.shape()));
  if (!order) return {};
  if (factors.size() <= 1) return source;
  Dims stored;
  for (const int64_t factor : *order) stored.push_back(factors[factor].size);
  const Value split = sizes.reshape(source, stored);
  return split ? op::transpose(split, inverse_permutation(*order)) : split;
}

}  // namespace

bool is_repeated(const Axis& axis) { return axis.size() == 1 ? axis[0].stride == 0 : axis.empty(); }

StridedView StridedView::of(const Value& value) {
  if (!value || is_empty(value)) return {};
  StridedView view{value, std::vector<Axis>(value.rank())};
  Dim stride = 1;
  for (int axis = value.rank() - 1; axis >= 0; --axis) {
    append(view.axes[axis], {value.dim(axis), stride});
    stride = stride * value.dim(axis);
  }
  return view;
}

StridedView StridedView::trace(const Value& value) { return trace_chain(value, false); }
StridedView StridedView::trace_scaled(const Value& value) { return trace_chain(value, true); }

Dims StridedView::shape() const {
  Dims sizes;
  for (const Axis& axis : axes) sizes.push_back(size_of(axis));
  return sizes;
}

Axis StridedView::flat() const {
  Axis all;
  for (const Axis& axis : axes) {
    for (const Factor& factor : axis) append(all, factor);
  }
  return all;
}

bool StridedView::keeps_order() const { return source && flat() == of(source).flat(); }

StridedView StridedView::reshaped(const Dims& sizes) const {
  if (!source) return {};
  Axis factors = flat();
  auto next = factors.begin();
  StridedView result{source, {}, scale};
  for (Dim wanted : sizes) {
    Axis& axis = result.axes.emplace_back();
    while (wanted != 1) {
      if (next == factors.end() || wanted == 0) return {};
      if (const auto rest = exact_quotient(wanted, next->size)) {
        axis.push_back(*next++);
        wanted = *rest;
      } else if (const auto inner = exact_quotient(next->size, wanted)) {
        axis.push_back({wanted, next->stride * *inner});
        next->size = *inner;
        wanted = 1;
      } else {
        return {};
      }
    }
  }
  return next == factors.end() ? result : StridedView();
}

StridedView StridedView::permuted(const Ints& order) const {
  if (!source) return {};
  StridedView result{source, {}, scale};
  for (const int64_t axis : order) result.axes.push_back(axes[axis]);
  return result;
}

StridedView StridedView::broadcast(const Dims& sizes) const {
  if (!source || sizes.size() < axes.size()) return {};
  StridedView result = *this;
  result.axes.insert(result.axes.begin(), sizes.size() - axes.size(), Axis());
  for (size_t i = 0; i < sizes.size(); ++i) {
    Axis& axis = result.axes[i];
    if (axis.empty()) append(axis, {sizes[i], 0});
    if (sizes[i] == 0 || size_of(axis) != sizes[i]) return {};
  }
  return result;
}

StridedView StridedView::compacted() const {
  StridedView result = *this;
  for (Axis& axis : result.axes) {
    if (is_repeated(axis)) axis.clear();
  }
  return result;
}

StridedView StridedView::applied_to(const StridedView& inner) const {
  if (!source || !inner) return {};
  const Dim count = product(source.shape());
  const Dim last = size_of(inner.axes.back());
  StridedView result{inner.source, {}, scale * inner.scale};
  for (const Axis& axis : axes) {
    Axis& digits = result.axes.emplace_back();
    for (const Factor& factor : axis) {
      if (factor.stride == 0) {
        append(digits, factor);
        continue;
      }
      const auto slower = exact_quotient(count, factor.size * factor.stride);
      const StridedView around =
          slower ? inner.reshaped({*slower, factor.size, factor.stride, last}) : StridedView();
      if (!around) return {};
      for (const Factor& digit : around.axes[1]) append(digits, digit);
    }
  }
  result.axes.push_back(inner.axes.back());
  return result;
}

Value StridedView::build(const Sizes& sizes) const {
  if (!source || !std::isfinite(static_cast<float>(scale))) return {};
  Axis stored;
  Dims once;
  Dims repeated;
  for (const Factor& factor : flat()) {
    if (factor.stride != 0) append(stored, factor);
    once.push_back(factor.stride == 0 ? 1 : factor.size);
    repeated.push_back(factor.size);
  }
  Value result = reorder(source, stored, sizes);
  if (result && scale != 1) result = op::mul(result, op::scalar(static_cast<float>(scale)));
  if (once != repeated) result = sizes.expand(sizes.reshape(result, once), repeated);
  return sizes.reshape(result, shape());
}

}  // namespace tapetum
