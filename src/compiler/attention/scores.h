#pragma once

#include <optional>
#include <vector>

#include "compiler/view.h"

namespace tapetum {

/// The input of a softmax, as scale * query . key + biases.
struct Scores {
  /// [matrices, queries, width] and [matrices, keys, width], with no scale of their own.
  StridedView query;
  StridedView key;
  double scale = 1;
  /// Each [matrices, queries, keys].
  std::vector<StridedView> biases;
};

/// Takes apart `value`, which holds the elements of `shape`: [matrices, queries, keys].
std::optional<Scores> analyse_scores(const Value& value, const Dims& shape);

/// A view of one operand of a MatMul as [matrices, rows, columns], broadcast as the product does.
StridedView as_matrices(const StridedView& operand, const Value& product);

}  // namespace tapetum
