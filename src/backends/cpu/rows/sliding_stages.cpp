#include <algorithm>
#include <limits>

#include "backends/cpu/pool_in_cells.h"
#include "backends/cpu/rows/node_stage.h"
#include "backends/cpu/rows/stages.h"

namespace tapetum::cpu {
namespace {

/// A window that slides over a channels-last image, one position for each output row.
struct Slider {
  Ints kernel;
  Ints strides;
  Ints pads;
  Ints dilations;
  Shape image;
  Shape result;

  Slider(const Value& value, Ints kernel_shape)
      : kernel(std::move(kernel_shape)),
        strides(value.attributes().get<Ints>("strides")),
        pads(value.attributes().get<Ints>("pads")),
        dilations(value.attributes().get<Ints>("dilations", {1, 1})) {}

  Slider sized(Shape image_shape, Shape result_shape) const {
    Slider slider = *this;
    slider.image = std::move(image_shape);
    slider.result = std::move(result_shape);
    return slider;
  }

  /// The window's top left corner, which may lie in the padding.
  struct Corner {
    int64_t item;
    int64_t y;
    int64_t x;
  };

  Corner corner(int64_t row) const {
    const int64_t line = row / result[2];
    return {line / result[1], line % result[1] * strides[0] - pads[0],
            row % result[2] * strides[1] - pads[1]};
  }

  /// Null in the padding.
  const float* pixel(const float* data, const Corner& corner, int64_t down, int64_t across) const {
    const int64_t y = corner.y + down * dilations[0];
    const int64_t x = corner.x + across * dilations[1];
    if (y < 0 || y >= image[1] || x < 0 || x >= image[2]) return nullptr;
    return data + ((corner.item * image[1] + y) * image[2] + x) * image[3];
  }
};

void copy_patch(const Slider& slider, const float* data, int64_t row, float* patch) {
  const Slider::Corner corner = slider.corner(row);
  const int64_t channels = slider.image[3];
  const int64_t width = slider.kernel[1];
  for (int64_t down = 0; down < slider.kernel[0]; ++down, patch += width * channels) {
    const float* const first = slider.pixel(data, corner, down, 0);
    if (slider.dilations[1] == 1 && first != nullptr && corner.x + width <= slider.image[2]) {
      std::copy_n(first, width * channels, patch);
      continue;
    }
    for (int64_t across = 0; across < width; ++across) {
      if (const float* pixel = slider.pixel(data, corner, down, across)) {
        std::copy_n(pixel, channels, patch + across * channels);
      } else {
        std::fill_n(patch + across * channels, channels, 0.0F);
      }
    }
  }
}

class PatchStage final : public Stage {
 public:
  PatchStage(const Value& conv, Slot patches, const Lowering& lowering)
      : name_(node_name(conv)),
        slider_(conv, {conv.operand(1).tensor().dim(1), conv.operand(1).tensor().dim(2)}),
        result_(lowering.slots[conv]) {
    whole_inputs = {lowering.slots[conv.operand(0)]};
    output = patches;
    own_width = conv.operand(1).tensor().count() / conv.operand(1).tensor().dim(0);
  }

  StageLaunch plan(const StageSizes& at) const override {
    const Slot image = whole_inputs[0];
    const auto run = [image, slider = slider_.sized(at.sizes[image], at.sizes[result_]),
                      out = at.output](const Block& block) {
      for (int64_t row = 0; row < block.count; ++row) {
        copy_patch(slider, block.frame.at<float>(image), block.first + row, block[out].row(row));
      }
    };
    return {run, {"Patches", name_, size_label(Shape{at.rows, own_width})}};
  }

 private:
  std::string name_;
  Slider slider_;
  Slot result_;
};

class MaxPoolStage final : public NodeStage {
 public:
  MaxPoolStage(const Value& value, const Lowering& lowering)
      : NodeStage(value, lowering), slider_(value, value.attributes().get<Ints>("kernel_shape")) {
    whole_inputs = {lowering.slots[value.operand(0)]};
  }

  StageLaunch plan(const StageSizes& at) const override {
    const Slot image = whole_inputs[0];
    const auto run = [this, image, slider = slider_.sized(at.sizes[image], at.sizes[output]),
                      out = at.output](const Block& block) {
      for (int64_t row = 0; row < block.count; ++row) {
        pool(slider, block.frame.at<float>(image), block.first + row, block[out].row(row));
      }
    };
    return launch(at, run);
  }

 private:
  void pool(const Slider& slider, const float* data, int64_t row, float* out) const {
    static constexpr float kNothing = -std::numeric_limits<float>::infinity();
    const Slider::Corner corner = slider.corner(row);
    Operand largest{&kNothing, true};
    for (int64_t down = 0; down < slider.kernel[0]; ++down) {
      for (int64_t across = 0; across < slider.kernel[1]; ++across) {
        const float* pixel = slider.pixel(data, corner, down, across);
        if (pixel == nullptr) continue;
        routines_.binary(Binary::kMax, largest, {pixel}, out, slider.image[3]);
        largest = {out};
      }
    }
    if (largest.repeats) std::fill_n(out, slider.image[3], kNothing);
  }

  Slider slider_;
};

class RowPoolStage final : public NodeStage {
 public:
  RowPoolStage(const Value& value, const Lowering& lowering)
      : NodeStage(value, lowering), run_(pooled_rows(value)) {
    row_inputs = {lowering.slots[value.operand(0)]};
    rows_per_result = run_;
  }

  StageLaunch plan(const StageSizes& at) const override {
    return launch(at, [this, in = at.inputs[0]](const Block& block) {
      const ConstRows rows = block[in];
      for (int64_t row = 0; row < block.count; row += run_) {
        float* const out = block.frame.at<float>(output) + (block.first + row) / run_ * in.width;
        for (int64_t i = 1; i < run_; ++i) {
          routines_.binary(Binary::kMax, {i == 1 ? rows.row(row) : out}, {rows.row(row + i)}, out,
                           in.width);
        }
      }
    });
  }

 private:
  int64_t run_;
};

}  // namespace

std::unique_ptr<Stage> row_pool_stage(const Value& value, const Lowering& lowering) {
  return std::make_unique<RowPoolStage>(value, lowering);
}

std::unique_ptr<Stage> patch_stage(const Value& conv, Slot patches, const Lowering& lowering) {
  return std::make_unique<PatchStage>(conv, patches, lowering);
}

std::unique_ptr<Stage> max_pool_stage(const Value& value, const Lowering& lowering) {
  return std::make_unique<MaxPoolStage>(value, lowering);
}

}  // namespace tapetum::cpu
