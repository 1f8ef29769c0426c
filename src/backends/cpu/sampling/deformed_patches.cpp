#include <array>

#include "backends/cpu/sampling/stages.h"
#include "backends/cpu/simd/blend.h"
#include "compiler/patterns.h"
#include "graph/operators/deformable.h"

namespace tapetum::cpu {
namespace {

class DeformedPatchStage final : public Stage {
 public:
  DeformedPatchStage(const Value& conv, Slot patches, const Lowering& lowering)
      : name_(node_name(conv)),
        routines_(vector_routines(lowering.isa)),
        blend_(blend_routine(lowering.isa)),
        weight_(conv.operand(1).tensor().shape()),
        strides_(conv.attributes().get<Ints>("strides")),
        pads_(conv.attributes().get<Ints>("pads")),
        dilations_(conv.attributes().get<Ints>("dilations")),
        mask_(tap_mask_of(conv.attributes())),
        result_(lowering.slots[conv]) {
    row_inputs = {lowering.slots[conv.operand(fused::kSteering)]};
    whole_inputs = {lowering.slots[conv.operand(0)]};
    output = patches;
    own_width = weight_[1] * weight_[2] * weight_[3];
  }

  StageLaunch plan(const StageSizes& at) const override {
    const auto run = [this, image = at.sizes[whole_inputs[0]], result = at.sizes[result_],
                      steering = at.inputs[0], out = at.output](const Block& block) {
      const int64_t taps = weight_[1] * weight_[2];
      std::vector<float> factors(taps, 1.0F);
      for (int64_t row = 0; row < block.count; ++row) {
        const float* const offsets = block[steering].row(row);
        if (mask_ != fused::TapMask::kNone) {
          routines_.unary(mask_ == fused::TapMask::kSigmoid ? Unary::kSigmoid : Unary::kIdentity,
                          offsets + 2 * taps, factors.data(), taps);
        }
        const int64_t line = (block.first + row) / result[2];
        const float* const pixels = block.frame.at<float>(whole_inputs[0]) +
                                    line / result[1] * image[1] * image[2] * image[3];
        sample(pixels, image, line % result[1] * strides_[0] - pads_[0],
               (block.first + row) % result[2] * strides_[1] - pads_[1], offsets, factors.data(),
               block[out].row(row));
      }
    };
    return {run, {"Deformed patches", name_, size_label(Shape{at.rows, own_width})}};
  }

 private:
  void sample(const float* pixels, const Shape& image, int64_t top, int64_t left,
              const float* offsets, const float* factor, float* patch) const {
    const int64_t channels = image[3];
    for (int64_t down = 0; down < weight_[1]; ++down) {
      for (int64_t across = 0; across < weight_[2]; ++across) {
        std::array<BlendTerm, 4> terms;
        int64_t count = 0;
        fused::for_each_corner(static_cast<float>(top + down * dilations_[0]) + offsets[0],
                               static_cast<float>(left + across * dilations_[1]) + offsets[1],
                               image[1], image[2], [&](int64_t pixel, float weight) {
                                 terms[count++] = {pixels + pixel * channels, weight * *factor};
                               });
        blend_(terms.data(), count, patch, channels);
        offsets += 2;
        ++factor;
        patch += channels;
      }
    }
  }

  std::string name_;
  const VectorRoutines& routines_;
  BlendRoutine blend_;
  Shape weight_;
  Ints strides_;
  Ints pads_;
  Ints dilations_;
  fused::TapMask mask_;
  Slot result_;
};

}  // namespace

std::unique_ptr<Stage> deformed_patch_stage(const Value& conv, Slot patches,
                                            const Lowering& lowering) {
  return std::make_unique<DeformedPatchStage>(conv, patches, lowering);
}

}  // namespace tapetum::cpu
