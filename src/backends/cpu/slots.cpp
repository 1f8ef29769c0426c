#include "backends/cpu/slots.h"

#include "compiler/patterns.h"

namespace tapetum::cpu {

Slots::Slots(const Graph& graph) {
  for (const Value& input : graph.inputs) add(input);
  for (const Value& value : graph.nodes()) {
    if (value.is("Input") && !slots_.contains(value)) {
      fail<ModelError>("{} is not among the graph's inputs", value.node().operation.label());
    }
    for (int i = 0; i < value.node().operation.output_count; ++i) add(value.sibling(i));
  }
}

void Slots::add(const Value& value) {
  const auto slot = static_cast<Slot>(values_.size());
  if (!slots_.emplace(value, slot).second) return;
  values_.push_back(value);
  owners_.push_back(is_reshaping(value) ? owners_[slots_.at(value.operand(0))] : slot);
}

}  // namespace tapetum::cpu
