#include "backends/cpu/kernels/kernels.h"

namespace tapetum::cpu {
namespace {

class ReferenceKernel final : public Kernel {
 public:
  ReferenceKernel(const Value& value, const Lowering& lowering)
      : operation_(value.node().operation) {
    for (const Value& input : value.node().inputs) inputs_.push_back(read(lowering, input));
    for (int i = 0; i < operation_.output_count; ++i) write(lowering, value.sibling(i));
  }

  bool is_reference() const override { return true; }

  Launch plan(const Sizes& sizes) const override {
    const auto run = [this, inputs = describe(inputs_, sizes),
                      outputs = describe(writes, sizes)](const Frame& frame) {
      std::vector<Tensor> results = bind(outputs, frame);
      try {
        operation_.op->reference(
            {bind(inputs, frame), operation_.attributes, operation_.output_count}, results);
      } catch (const Error& error) {
        fail<InferenceError>("{}: {}", operation_.label(), error.what());
      }
    };
    return {run,
            0,
            {{std::string(operation_.op->name), operation_.name, size_label(sizes[writes[0]])}}};
  }

 private:
  struct Described {
    Slot slot;
    DType dtype = DType::kFloat32;
    Shape shape;
  };

  static std::vector<Described> describe(std::span<const Slot> slots, const Sizes& sizes) {
    std::vector<Described> described;
    for (const Slot slot : slots) {
      described.push_back(slot == kNoSlot ? Described{slot}
                                          : Described{slot, sizes.infos[slot].dtype, sizes[slot]});
    }
    return described;
  }

  static std::vector<Tensor> bind(std::span<const Described> described, const Frame& frame) {
    std::vector<Tensor> tensors;
    for (const auto& [slot, dtype, shape] : described) {
      tensors.push_back(slot == kNoSlot ? Tensor()
                                        : Tensor(dtype, shape, frame.at<std::byte>(slot), nullptr));
    }
    return tensors;
  }

  Operation operation_;
  std::vector<Slot> inputs_;
};

}  // namespace

std::unique_ptr<Kernel> lower_to_reference(const Value& value, const Lowering& lowering) {
  return std::make_unique<ReferenceKernel>(value, lowering);
}

}  // namespace tapetum::cpu
