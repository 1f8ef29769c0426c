#include <array>

#include "backends/cpu/rows/node_stage.h"
#include "backends/cpu/rows/stages.h"
#include "graph/operators/resampling.h"

namespace tapetum::cpu {
namespace {

using operators::Filter;
using operators::Sampling;
using operators::Stretch;
using operators::Tap;

/// Resizes a channels-last image: each output pixel is a weighted sum of whole input pixels.
class ResizeStage final : public NodeStage {
 public:
  ResizeStage(const Value& value, const Lowering& lowering)
      : NodeStage(value, lowering), attributes_(value.attributes()) {
    for (const Value& input : value.node().inputs) inputs_.push_back(input.info());
    whole_inputs = {lowering.slots[value.operand(0)]};
  }

  StageLaunch plan(const StageSizes& at) const override {
    const Slot in = whole_inputs[0];
    const Shape image = at.sizes[in];
    std::vector<TensorInfo> inputs = inputs_;
    inputs[0] = at.sizes.infos[in];
    // An axis that the node does not name stays as it is.
    std::array<Stretch, 4> stretches;
    for (int axis = 0; axis < 4; ++axis) {
      stretches[axis] = {axis, image[axis], image[axis], static_cast<double>(image[axis])};
    }
    for (const Stretch& named : operators::stretches_of({inputs, attributes_, 1}))
      stretches[named.axis] = named;
    const Sampling sampling(attributes_);

    return launch(
        at, [this, in, image, down = filter_of(stretches[1], sampling),
             across = filter_of(stretches[2], sampling), out = at.output](const Block& block) {
          for (int64_t row = 0; row < block.count; ++row) {
            const int64_t line = (block.first + row) / across.size();
            const float* const item =
                block.frame.at<float>(in) + line / down.size() * image[1] * image[2] * image[3];
            bool accumulate = false;
            for (const Tap& y : down[line % down.size()]) {
              for (const Tap& x : across[(block.first + row) % across.size()]) {
                routines_.weigh(item + (y.index * image[2] + x.index) * image[3],
                                static_cast<float>(y.weight * x.weight), accumulate,
                                block[out].row(row), image[3]);
                accumulate = true;
              }
            }
            if (!accumulate) std::fill_n(block[out].row(row), image[3], 0.0F);
          }
        });
  }

 private:
  Attributes attributes_;
  std::vector<TensorInfo> inputs_;
};

}  // namespace

bool is_row_resize(const Value& value) {
  if (!value.is("Resize") || value.rank() != 4 ||
      Sampling(value.attributes()).coordinates == Sampling::Coordinates::kCropAndResize) {
    return false;
  }
  const Value& x = value.operand(0);
  std::vector<TensorInfo> inputs;
  for (const Value& input : value.node().inputs) {
    if (input && input != x && !input.tensor()) return false;
    inputs.push_back(input.info());
  }
  if (x.dim(0) != value.dim(0) || x.dim(3) != value.dim(3)) return false;
  // A scale just over one keeps a size and still moves the samples. Any size shows that.
  for (Dim& dim : inputs[0].shape) dim = dim.is_number() ? dim : 1;
  for (const Stretch& stretch : operators::stretches_of({inputs, value.attributes(), 1})) {
    if (stretch.axis % 3 == 0 && stretch.exact_output != static_cast<double>(stretch.input))
      return false;
  }
  return true;
}

std::unique_ptr<Stage> resize_stage(const Value& value, const Lowering& lowering) {
  return std::make_unique<ResizeStage>(value, lowering);
}

}  // namespace tapetum::cpu
