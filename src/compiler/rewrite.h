#pragma once

#include <span>
#include <unordered_map>

#include "graph/graph.h"

namespace tapetum {

/// How many nodes and graph outputs read each value.
class Uses {
 public:
  Uses() = default;
  explicit Uses(const Graph& graph);

  int count(const Value& value) const;
  /// Whether rewriting its reader leaves the value unneeded. True too for a value just made.
  bool single(const Value& value) const { return count(value) <= 1; }
  void add(const Value& value, int count) { counts_[value] += count; }

 private:
  std::unordered_map<Value, int> counts_;
};

/// Returns a better value with the same contents, or an absent one to leave `value` alone.
/// Graphs are immutable, so `uses` bears only on whether a rewrite pays, never on its being right.
using Rule = Value (*)(const Value& value, const Uses& uses);

/// Applies the rules, earlier ones first, until none matches. Along the way it folds whatever
/// depends only on constants, and merges nodes that compute the same thing.
Graph rewrite(Graph graph, std::span<const Rule> rules);

}  // namespace tapetum
