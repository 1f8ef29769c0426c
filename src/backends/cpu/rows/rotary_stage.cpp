#include "backends/cpu/rows/node_stage.h"
#include "backends/cpu/rows/stages.h"

namespace tapetum::cpu {
namespace {

class RotaryStage final : public NodeStage {
 public:
  RotaryStage(const Value& value, const Lowering& lowering) : NodeStage(value, lowering) {
    row_inputs = {lowering.slots[value.operand(0)]};
    whole_inputs = {lowering.slots[value.operand(1)], lowering.slots[value.operand(2)]};
  }

  StageLaunch plan(const StageSizes& at) const override {
    const Shape table = at.sizes[whole_inputs[0]];
    return launch(at, [this, tokens = table[0], width = table[1], in = at.inputs[0],
                       out = at.output](const Block& block) {
      for (int64_t row = 0; row < block.count; ++row) {
        const int64_t entry = (block.first + row) % tokens * width;
        routines_.rotate_pairs(block[in].row(row), block.frame.at<float>(whole_inputs[0]) + entry,
                               block.frame.at<float>(whole_inputs[1]) + entry, width,
                               block[out].row(row), out.width);
      }
    });
  }
};

}  // namespace

std::unique_ptr<Stage> rotary_stage(const Value& value, const Lowering& lowering) {
  return std::make_unique<RotaryStage>(value, lowering);
}

}  // namespace tapetum::cpu
