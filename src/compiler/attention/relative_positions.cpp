#include "compiler/attention/relative_positions.h"

#include <algorithm>
#include <array>
#include <string>

namespace tapetum {
namespace {

/// The two sides of a sum of products, each with the result's axes and then the one summed over.
using Sides = std::array<StridedView, 2>;

/// The subscripts of an Einsum's two operands and of its result.
using Subscripts = std::array<std::string, 3>;

std::optional<Subscripts> einsum_subscripts(const Value& value) {
  std::string text = value.attributes().get<std::string>("equation");
  std::erase(text, ' ');
  const size_t comma = text.find(',');
  const size_t arrow = text.find("->");
  if (value.node().inputs.size() != 2 || arrow == std::string::npos ||
      text.find('.') != std::string::npos) {
    return std::nullopt;
  }
  return Subscripts{text.substr(0, comma), text.substr(comma + 1, arrow - comma - 1),
                    text.substr(arrow + 2)};
}

std::optional<Subscripts> matmul_subscripts(const Value& value) {
  const std::string letters = "abcdefgh";
  const int batch = value.rank() - 2;
  const int left = value.operand(0).rank() - 2;
  const int right = value.operand(1).rank() - 2;
  if (left < 0 || right < 0 || batch > std::ssize(letters)) return std::nullopt;
  const auto last = [&](int count) { return letters.substr(batch - count, count); };
  return Subscripts{last(left) + "mk", last(right) + "kn", last(batch) + "mn"};
}

/// Both test false unless `value` sums over exactly one axis.
Sides sides_of(const Value& value) {
  std::optional<Subscripts> subscripts;
  if (value.is("Einsum")) subscripts = einsum_subscripts(value);
  if (value.is("MatMul")) subscripts = matmul_subscripts(value);
  if (!subscripts) return {};
  const size_t summed = (*subscripts)[0].find_first_not_of((*subscripts)[2]);
  if (summed == std::string::npos) return {};
  const std::string letters = (*subscripts)[2] + (*subscripts)[0][summed];
  Dims shape = value.shape();
  shape.push_back(value.operand(0).dim(static_cast<int64_t>(summed)));

  Sides sides;
  for (const int i : {0, 1}) {
    const StridedView operand = StridedView::trace_scaled(value.operand(i));
    if (!operand) return {};
    StridedView spread{operand.source, {}, operand.scale};
    size_t placed = 0;
    for (const char letter : letters) {
      const size_t axis = (*subscripts)[i].find(letter);
      spread.axes.push_back(axis == std::string::npos ? Axis() : operand.axes[axis]);
      placed += axis == std::string::npos ? 0 : 1;
    }
    // A letter left over is a diagonal or a second sum.
    if (placed != operand.axes.size()) return {};
    sides[i] = spread.broadcast(shape);
  }
  return sides;
}

/// T [1, queries, keys, width], if the bias is each query's product with its rows of a constant T.
StridedView table_of(const StridedView& bias, const StridedView& query) {
  const Sides sides = sides_of(bias.source);
  for (const int i : {0, 1}) {
    const StridedView vectors = bias.applied_to(sides[i]);
    StridedView table = bias.applied_to(sides[1 - i]);
    if (vectors.source != query.source || !table.source.tensor()) continue;
    if (!is_repeated(vectors.axes[2]) || vectors.permuted({0, 1, 3}).axes != query.axes) continue;
    if (!is_repeated(table.axes[0])) continue;
    table.axes[0].clear();
    table.scale *= sides[i].scale;
    return table;
  }
  return {};
}

/// How many consecutive indices show the same element.
Dim run_length(const Axis& axis) {
  return !axis.empty() && axis.back().stride == 0 ? axis.back().size : 1;
}

PositionTables as_tables(const StridedView& by_row, const StridedView& by_column) {
  if (!by_row || !by_column) return {};
  const Dims shape = by_row.shape();
  const Dim query_columns = run_length(by_row.axes[1]);
  const Dim key_columns = run_length(by_row.axes[2]);
  const Dims grids = {floor_div(shape[1], query_columns), query_columns,
                      floor_div(shape[2], key_columns), key_columns, shape[3]};
  const StridedView rows = by_row.reshaped(grids);
  const StridedView columns = by_column.reshaped(grids);
  if (!to_shape(grids) || !rows || !columns) return {};
  if (!is_repeated(columns.axes[0]) || !is_repeated(columns.axes[2])) return {};
  return {rows.permuted({0, 2, 4}), columns.permuted({1, 3, 4})};
}

}  // namespace

PositionTables take_relative_positions(Scores& scores) {
  std::vector<StridedView>& biases = scores.biases;
  std::vector<StridedView> tables;
  tables.reserve(biases.size());
  for (const StridedView& bias : biases) tables.push_back(table_of(bias, scores.query));
  for (int64_t row = 0; row < std::ssize(tables); ++row) {
    for (int64_t column = 0; column < std::ssize(tables); ++column) {
      PositionTables pair =
          row == column ? PositionTables() : as_tables(tables[row], tables[column]);
      if (!pair.rows) continue;
      biases.erase(biases.begin() + std::max(row, column));
      biases.erase(biases.begin() + std::min(row, column));
      return pair;
    }
  }
  return {};
}

}  // namespace tapetum
