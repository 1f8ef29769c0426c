#pragma once

#include <string>

#include "backends/cpu/rows/stage.h"
#include "compiler/patterns.h"

namespace tapetum::cpu {

/// A stage that computes exactly one node with the vector routines.
class NodeStage : public Stage {
 protected:
  NodeStage(const Value& value, const Lowering& lowering)
      : routines_(vector_routines(lowering.isa)), op_(short_name(value)), name_(node_name(value)) {
    output = lowering.slots[value];
  }

  StageLaunch launch(const StageSizes& at, std::function<void(const Block&)> run) const {
    return {std::move(run), {op_, name_, size_label(Shape{at.rows, at.output.width})}};
  }

  const VectorRoutines& routines_;

 private:
  std::string op_;
  std::string name_;
};

}  // namespace tapetum::cpu
