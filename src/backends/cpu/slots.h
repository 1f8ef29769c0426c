#pragma once

#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace tapetum::cpu {

/// A value's number. Programs refer to values by slot, so that the graph and its weights can go.
using Slot = int;
inline constexpr Slot kNoSlot = -1;

/// Numbers a graph's values while it is lowered.
class Slots {
 public:
  explicit Slots(const Graph& graph);

  /// kNoSlot for an absent value.
  Slot operator[](const Value& value) const { return value ? slots_.at(value) : kNoSlot; }
  const std::vector<Value>& values() const { return values_; }
  /// The slot whose memory this one shares: itself, unless it is a reshape.
  Slot owner(Slot slot) const { return owners_[slot]; }
  const std::vector<Slot>& owners() const { return owners_; }

 private:
  void add(const Value& value);

  std::unordered_map<Value, Slot> slots_;
  std::vector<Value> values_;
  std::vector<Slot> owners_;
};

}  // namespace tapetum::cpu
