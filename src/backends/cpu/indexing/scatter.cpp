#include <algorithm>
#include <optional>

#include "backends/cpu/indexing/indexing.h"
#include "compiler/patterns.h"

namespace tapetum::cpu {
namespace {

/// Each task copies a range of the data's runs, and then applies the updates that fall in it, in
/// their order.
class ScatterKernel final : public Kernel {
 public:
  ScatterKernel(const Value& node, std::optional<Binary> reduction, const Lowering& lowering)
      : routines_(vector_routines(lowering.isa)),
        reduction_(reduction),
        label_(node.node().operation.label()),
        name_(node_name(node)),
        data_(read(lowering, node.operand(0))),
        indices_(read(lowering, node.operand(1))),
        updates_(read(lowering, node.operand(2))),
        output_(write(lowering, node)) {}

  Launch plan(const Sizes& sizes) const override {
    const Shape shape = sizes[data_];
    const Shape indexed(shape.begin(), shape.begin() + sizes[indices_].back());
    const int64_t runs = element_count(indexed);
    const int64_t width = element_count(shape) / runs;
    const int64_t count = element_count(sizes[indices_]) / std::ssize(indexed);
    const auto run = [this, indexed, runs, width, count](const Frame& frame) {
      auto* const places = reinterpret_cast<int64_t*>(frame.workspace);
      frame.workers.for_ranges(count, 16 << 10, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i)
          places[i] = place_of(frame.at<int64_t>(indices_) + i * indexed.size(), indexed);
      });
      float* const output = frame.at<float>(output_);
      const float* const updates = frame.at<float>(updates_);
      const int64_t grain = ceil_div(runs, frame.workers.threads());
      frame.workers.for_ranges(runs, grain, [&](int64_t begin, int64_t end) {
        std::copy_n(frame.at<float>(data_) + begin * width, (end - begin) * width,
                    output + begin * width);
        for (int64_t i = 0; i < count; ++i) {
          if (places[i] >= begin && places[i] < end)
            update(updates + i * width, width, output + places[i] * width);
        }
      });
    };
    return {run, count * sizeof(int64_t), {{"ScatterND", name_, size_label(Shape{count, width})}}};
  }

 private:
  int64_t place_of(const int64_t* parts, const Shape& indexed) const {
    int64_t place = 0;
    for (const int64_t size : indexed) {
      const int64_t index = *parts++;
      if (index < -size || index >= size) {
        fail<InferenceError>("{}: the index {} is out of range for a size of {}", label_, index,
                             size);
      }
      place = place * size + (index < 0 ? index + size : index);
    }
    return place;
  }

  void update(const float* from, int64_t width, float* to) const {
    if (reduction_) {
      routines_.binary(*reduction_, {to}, {from}, to, width);
    } else if (width == 1) {
      *to = *from;
    } else {
      std::copy_n(from, width, to);
    }
  }

  const VectorRoutines& routines_;
  std::optional<Binary> reduction_;
  std::string label_;
  std::string name_;
  Slot data_;
  Slot indices_;
  Slot updates_;
  Slot output_;
};

}  // namespace

std::unique_ptr<Kernel> lower_scatter(const Value& value, const Lowering& lowering) {
  if (!value.is("ScatterND") || value.dtype() != DType::kFloat32 ||
      value.operand(1).dtype() != DType::kInt64) {
    return nullptr;
  }
  const auto name = value.attributes().get<std::string>("reduction", "none");
  std::optional<Binary> reduction;
  if (name == "add") reduction = Binary::kAdd;
  if (name == "mul") reduction = Binary::kMul;
  if (name == "max") reduction = Binary::kMax;
  if (!reduction && name != "none") return nullptr;
  return std::make_unique<ScatterKernel>(value, reduction, lowering);
}

}  // namespace tapetum::cpu
