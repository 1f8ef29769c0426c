#include "backends/cpu/rows/node_stage.h"
#include "backends/cpu/rows/stages.h"

namespace tapetum::cpu {
namespace {

class LayerNormStage final : public NodeStage {
 public:
  LayerNormStage(const Value& value, const Lowering& lowering)
      : NodeStage(value, lowering),
        epsilon_(value.attributes().get<float>("epsilon", 1e-5F)),
        scale_(copy_of(value.operand(1).tensor())),
        bias_(value.operand(2) ? copy_of(value.operand(2).tensor())
                               : Tensor::zeros(DType::kFloat32, scale_.shape())) {
    row_inputs = {lowering.slots[value.operand(0)]};
  }

  StageLaunch plan(const StageSizes& at) const override {
    return launch(at, [this, in = at.inputs[0], out = at.output](const Block& block) {
      const float* const scale = scale_.data<float>();
      const float* const bias = bias_.data<float>();
      for (int64_t row = 0; row < block.count; ++row) {
        routines_.layer_norm(block[in].row(row), scale, bias, epsilon_, block[out].row(row),
                             out.width);
      }
    });
  }

 private:
  /// A few floats must not keep a whole file mapped.
  static Tensor copy_of(const Tensor& weight) {
    Tensor copy = weight.clone();
    weight.release_pages();
    return copy;
  }

  float epsilon_;
  Tensor scale_;
  Tensor bias_;
};

class SoftmaxStage final : public NodeStage {
 public:
  SoftmaxStage(const Value& value, const Lowering& lowering) : NodeStage(value, lowering) {
    row_inputs = {lowering.slots[value.operand(0)]};
  }

  StageLaunch plan(const StageSizes& at) const override {
    return launch(at, [this, in = at.inputs[0], out = at.output](const Block& block) {
      for (int64_t row = 0; row < block.count; ++row) {
        routines_.softmax(block[in].row(row), block[out].row(row), out.width);
      }
    });
  }
};

}  // namespace

std::unique_ptr<Stage> layer_norm_stage(const Value& value, const Lowering& lowering) {
  return std::make_unique<LayerNormStage>(value, lowering);
}

std::unique_ptr<Stage> softmax_stage(const Value& value, const Lowering& lowering) {
  return std::make_unique<SoftmaxStage>(value, lowering);
}

}  // namespace tapetum::cpu
