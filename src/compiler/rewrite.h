#pragma once

#include <span>
#include <unordered_map>

#include "compiler/sizes.h"
#include "graph/graph.h"

namespace tapetum {

/// How many nodes and graph outputs read the contents of each value.
class Uses {
 public:
  Uses() = default;
  explicit Uses(const Graph& graph);

  /// Whether rewriting its reader leaves the value unneeded. True too for a value just made.
  bool single(const Value& value) const { return readers(value).all <= 1; }
  /// Whether every reader takes a part of it, as Slice, Split and Gather do.
  bool only_in_parts(const Value& value) const { return readers(value).whole == 0; }
  /// Gives `heir` the readers that `value` has in `before`.
  void inherit(const Value& heir, const Uses& before, const Value& value);

 private:
  struct Readers {
    int all = 0;
    int whole = 0;
  };

  Readers readers(const Value& value) const;

  std::unordered_map<Value, Readers> readers_;
};

/// What a rule may know of the graph around a value.
struct Surroundings {
  /// Graphs are immutable, so this bears only on whether a rewrite pays, never on its being right.
  Uses uses;
  Sizes sizes;
};

/// Returns a better value with the same contents, or an absent one to leave `value` alone.
using Rule = Value (*)(const Value& value, const Surroundings& around);

/// Applies the rules, earlier ones first, until none matches. Along the way it folds whatever
/// depends only on constants, and merges nodes that compute the same thing.
Graph rewrite(Graph graph, std::span<const Rule> rules);

}  // namespace tapetum
