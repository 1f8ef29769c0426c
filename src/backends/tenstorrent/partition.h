#pragma once

#include <unordered_map>
#include <unordered_set>

#include "backends/tenstorrent/plan/plan.h"
#include "backends/tenstorrent/plan/policy.h"
#include "backends/tenstorrent/rules/sizing.h"

namespace tapetum::tenstorrent {

/// Where one of a graph's values is computed.
struct Place {
  /// Stages run in order. Even ones are the host's, and odd ones the card's.
  int stage = 0;
  /// The values whose contents it needs.
  std::vector<Value> reads;
  /// Why it is on the host, if it is.
  std::string reason;

  bool on_card() const { return stage % 2 == 1; }
};

/// Shares a graph between the card and the host. Products go to the card, with all that follows
/// from them and has a lowering. What comes before any product, such as arithmetic on indices and
/// coordinates, stays on the host, where it is exact.
class Partition {
 public:
  /// `sizing` must outlive it. The outputs named in `resident` stay on the card.
  Partition(const Graph& graph, const Sizing& sizing, const Policy& policy,
            const std::vector<std::string>& resident);

  /// All that the outputs need, less inputs and constants, producers first.
  const std::vector<Value>& values() const { return values_; }
  const Place& place(const Value& value) const { return places_.at(value); }
  int stage_count() const { return stage_count_; }

  /// An odd stage's calls.
  Plan plan(int stage) const;

  struct HostStage {
    /// Takes `reads` and then `measures`, of which it needs the shapes alone.
    Graph graph;
    std::vector<Value> reads;
    std::vector<Value> measures;
    std::vector<Value> results;
  };

  /// An even stage's part of the graph, with the sizes that are symbols left so.
  HostStage host_stage(int stage) const;

 private:
  Place choose_place(const Value& value) const;
  bool may_be_on_card(const Value& value) const;
  bool is_read_after(const Value& value, int stage, bool by_card) const;

  const Sizing& sizing_;
  Policy policy_;
  std::vector<Value> values_;
  std::unordered_map<Value, Place> places_;
  std::unordered_map<Value, std::vector<int>> reading_stages_;
  /// Kept in fp32 whatever the policy.
  std::unordered_set<Value> wide_;
  std::unordered_set<Value> outputs_;
  std::unordered_set<Value> resident_;
  int stage_count_ = 1;
};

}  // namespace tapetum::tenstorrent
