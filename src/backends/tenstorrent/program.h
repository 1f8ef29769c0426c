#pragma once

#include <list>

#include "backends/tenstorrent/options.h"
#include "backends/tenstorrent/variant.h"

namespace tapetum::tenstorrent {

/// A graph on a card. TT-NN compiles for fixed shapes, so this loads a variant for each bucket or,
/// where there are none, for each set of input shapes that it meets.
class CardProgram final : public Program {
 public:
  CardProgram(Graph graph, std::shared_ptr<Card> card, const Placement& placement,
              const SessionOptions& options);

  std::vector<Tensor> run(std::span<const Tensor> inputs, const Workers& workers,
                          Trace* trace) const override;

  Card& card() const { return *card_; }
  /// Those that give every shape, and so can be readied before a run asks for them.
  std::vector<std::string> whole_buckets() const;
  /// Loads one of them and compiles its kernels.
  void rehearse(const std::string& bucket) const;

 private:
  /// For each input, its shape on the card, and whether it may be smaller.
  struct Capacities {
    std::vector<Shape> shapes;
    std::vector<bool> padded;

    bool operator==(const Capacities&) const = default;
  };

  Capacities choose_capacities(std::span<const Tensor> inputs) const;
  std::shared_ptr<const Variant> variant_for(const Capacities& capacities) const;

  Graph graph_;
  std::shared_ptr<Card> card_;
  Policy policy_;
  int threads_;
  std::vector<std::string> resident_outputs_;
  /// An input that is neither padded nor of fixed shape has no shape here until a run gives it one.
  std::vector<std::pair<std::string, Capacities>> buckets_;

  mutable std::mutex mutex_;
  /// The latest to run comes first.
  mutable std::list<std::pair<Capacities, std::shared_ptr<const Variant>>> loaded_;
};

}  // namespace tapetum::tenstorrent
