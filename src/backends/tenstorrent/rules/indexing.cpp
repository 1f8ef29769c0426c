#include "backends/tenstorrent/plan/arithmetic.h"
#include "backends/tenstorrent/plan/movement.h"
#include "backends/tenstorrent/rules/rules.h"

namespace tapetum::tenstorrent {
namespace {

/// So few fixed indices are taken one by one, which is exact along any axis.
constexpr int64_t kMostSlices = 4;

/// For each of `outer` blocks of `size` rows, the rows that `indices` name in it.
Tensor row_numbers(const Tensor& indices, int64_t outer, int64_t size) {
  const Ints named = indices.to_vector<int64_t>();
  Tensor rows(DType::kUInt32, {outer * indices.count()});
  auto* next = rows.mutable_data<uint32_t>();
  for (int64_t block = 0; block < outer; ++block) {
    for (const int64_t index : named) {
      if (index < -size || index >= size) {
        fail<InferenceError>("Gather: the index {} is outside an axis of size {}", index, size);
      }
      *next++ = block * size + (index < 0 ? index + size : index);
    }
  }
  return rows;
}

Array lower_gather(Site& site) {
  const Value& data = site.value.operand(0);
  const Value& indices = site.value.operand(1);
  const Array x = site.operand(0);
  const int axis = normalise_axis(site.value.attributes().get<int64_t>("axis", 0), x.rank());
  const bool is_fixed = indices.tensor() && data.dim(axis).is_number();
  const int64_t size = x.dim(axis);
  if (is_fixed && indices.tensor().count() <= kMostSlices) {
    std::vector<Array> parts;
    for (const int64_t index : row_numbers(indices.tensor(), 1, size).to_vector<int64_t>()) {
      parts.push_back(slice(site.out, x, axis, index, 1));
    }
    return concat(site.out, parts, axis);
  }
  const int64_t outer = element_count({x.shape.data(), static_cast<size_t>(axis)});
  const Array table = x.reshaped({outer * size, -1});
  if (axis == x.rank() - 1 || !has_short_rows(table.shape)) {
    throw Declined("TT-NN gathers quickly only rows of moderate length");
  }
  const Shape shape = {outer * element_count(site.shape(indices))};
  if (is_fixed) {
    return take_wide_rows(
        site.out, table,
        site.out.constant(shape, fmt::format("rows of {} by {}", outer, size), indices.tensor(),
                          [=](const Tensor& given) { return row_numbers(given, outer, size); }));
  }
  const auto make = [=](std::span<const Tensor> given) {
    return row_numbers(given[0], outer, given[1].dim(axis));
  };
  return take_wide_rows(
      site.out, table,
      site.table(shape, fmt::format("rows along {}", axis), {{indices}, {data}, make}));
}

}  // namespace

void add_indexing_rules(Rules& rules) { rules["Gather"] = lower_gather; }

}  // namespace tapetum::tenstorrent
