#pragma once

#include "compiler/attention/scores.h"

namespace tapetum {

/// The tables of op::AttentionOptions. Both test false, or neither.
struct PositionTables {
  StridedView rows;
  StridedView columns;
};

/// Removes from the biases a pair that are products of the query with constant tables: one that
/// depends on the rows of query and key in their images, and one that depends on their columns.
PositionTables take_relative_positions(Scores& scores);

}  // namespace tapetum
