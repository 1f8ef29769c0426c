#pragma once

#include "backends/tenstorrent/card.h"
#include "backends/tenstorrent/partition.h"
#include "compiler/program.h"

namespace tapetum::tenstorrent {

/// `graph` for inputs of just these shapes, with all that they decide folded. Those marked in
/// `padded` keep their symbols.
Graph specialise(const Graph& graph, std::span<const Shape> inputs,
                 const std::vector<bool>& padded = {});

/// A graph loaded for one set of capacities: the card's plans, between the host's programs.
class Variant {
 public:
  Variant(Graph graph, std::span<const Shape> capacities, std::shared_ptr<Card> card,
          const Policy& policy, const std::vector<std::string>& resident_outputs,
          const Workers& workers);

  /// Sizes that are symbols in the graph may be anything up to their capacity.
  std::vector<Tensor> run(std::span<const Tensor> inputs, const Workers& workers,
                          Trace* trace) const;
  /// Runs each plan on zeros, which has TT-NN compile its kernels.
  void rehearse() const;

 private:
  struct HostPart {
    Partition::HostStage stage;
    std::unique_ptr<Program> program;
  };

  struct CardPart {
    Plan plan;
    Card::Handle loaded;
    double flops = 0;
  };

  class Frame;

  HostPart compile_host_part(const Partition& partition, int stage, const Workers& workers) const;
  CardPart load_card_part(const Partition& partition, int stage, const Sizing& sizing) const;
  void run_on_card(const CardPart& part, Frame& frame) const;

  Graph graph_;
  std::vector<Value> nodes_;
  std::shared_ptr<Card> card_;
  std::vector<bool> is_resident_;
  /// They take turns, and the host begins.
  std::vector<HostPart> host_parts_;
  std::vector<CardPart> card_parts_;
};

}  // namespace tapetum::tenstorrent
