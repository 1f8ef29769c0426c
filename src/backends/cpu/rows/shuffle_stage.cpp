#include <algorithm>

#include "backends/cpu/odometer.h"
#include "backends/cpu/rows/node_stage.h"
#include "backends/cpu/rows/stages.h"

namespace tapetum::cpu {
namespace {

class ShuffleStage final : public NodeStage {
 public:
  ShuffleStage(const Value& value, const Lowering& lowering)
      : NodeStage(value, lowering), order_(permutation_of(value)) {
    whole_inputs = {lowering.slots[value.operand(0)]};
  }

  StageLaunch plan(const StageSizes& at) const override {
    const Slot in = whole_inputs[0];
    const View rows = View::contiguous(at.sizes[in]).permuted(order_).leading(1).simplified();
    return launch(at, [in, rows, out = at.output](const Block& block) {
      const float* const from = block.frame.at<float>(in);
      const Rows to = block[out];
      Odometer source(rows, block.first);
      for (int64_t row = 0; row < block.count;) {
        const int64_t together =
            out.is_dense() ? std::min(source.run(out.width), block.count - row) : 1;
        std::copy_n(from + source.offset(), together * out.width, to.row(row));
        source.advance(together);
        row += together;
      }
    });
  }

 private:
  Ints order_;
};

}  // namespace

std::unique_ptr<Stage> shuffle_stage(const Value& value, const Lowering& lowering) {
  return std::make_unique<ShuffleStage>(value, lowering);
}

}  // namespace tapetum::cpu
