#pragma once

#include "backends/tenstorrent/plan/emitter.h"

/// Calls that move elements. Each merges the axes that it leaves alone, so any rank will do, and
/// works on tiles where whole ones move and on rows otherwise. Axes are not negative.
namespace tapetum::tenstorrent {

Array permute(Emitter& out, const Array& x, const Ints& order);
Array slice(Emitter& out, const Array& x, int axis, int64_t begin, int64_t count, int64_t step = 1);
Array concat(Emitter& out, const std::vector<Array>& parts, int axis);
Array pad(Emitter& out, const Array& x, int axis, int64_t before, int64_t after, double value = 0);
/// The whole axis, `times` over.
Array repeat(Emitter& out, const Array& x, int axis, int64_t times);
Array broadcast(Emitter& out, const Array& x, const Shape& shape);

/// The rows of `table` [rows, width] that `indices` name, rounded to bf16: [indices..., width].
/// `layout` is the one that their reader wants.
Array take_rows(Emitter& out, const Array& table, const Array& indices, Layout layout);

/// `shape` as [before, the axis, between, the last axis], less the parts that it has not, and
/// where the axis then is.
std::pair<Shape, int> around_axis(const Shape& shape, int axis);

}  // namespace tapetum::tenstorrent
