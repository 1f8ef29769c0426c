#include "backends/cpu/rows/stages.h"
#include "backends/cpu/simd/narrow.h"
#include "base/arithmetic.h"

namespace tapetum::cpu {
namespace {

class NarrowStage final : public Stage {
 public:
  NarrowStage(Slot wide, Slot narrow, int64_t depth, Format format, Isa isa)
      : routines_(narrow_routines(isa, format)), format_(format) {
    row_inputs = {wide};
    output = narrow;
    own_width = round_up(words_of(format, depth), kCacheLine / sizeof(float));
  }

  StageLaunch plan(const StageSizes& at) const override {
    const auto run = [this, in = at.inputs[0], out = at.output](const Block& block) {
      const ConstRows from = block[in];
      const Rows to = block[out];
      for (int64_t row = 0; row < block.count; ++row)
        routines_.left(from.row(row), in.width, to.row(row));
    };
    return {run,
            {fmt::format("To {}", name_of(format_)), "",
             size_label(Shape{at.rows, at.inputs[0].width})}};
  }

 private:
  const NarrowRoutines& routines_;
  Format format_;
};

}  // namespace

std::unique_ptr<Stage> narrow_stage(Slot wide, Slot narrow, int64_t depth, Format format, Isa isa) {
  return std::make_unique<NarrowStage>(wide, narrow, depth, format, isa);
}

}  // namespace tapetum::cpu
