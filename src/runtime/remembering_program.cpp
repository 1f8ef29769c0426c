#include "runtime/remembering_program.h"

#include <algorithm>
#include <mutex>

namespace tapetum {
namespace {

class RememberingProgram final : public Program {
 public:
  RememberingProgram(std::vector<size_t> steady_inputs, std::shared_ptr<const Program> once,
                     std::shared_ptr<const Program> each)
      : steady_inputs_(std::move(steady_inputs)), once_(std::move(once)), each_(std::move(each)) {}

  std::vector<Tensor> run(std::span<const Tensor> inputs, const Workers& workers,
                          Trace* trace) const override {
    Memory now;
    for (const size_t i : steady_inputs_) now.inputs.push_back(inputs[i]);
    now.outputs = recall(now.inputs);
    if (now.outputs.empty()) {
      now.outputs = once_->run(now.inputs, workers, trace);
      const std::lock_guard lock(mutex_);
      last_ = now;
    }
    std::vector<Tensor> all(inputs.begin(), inputs.end());
    all.insert(all.end(), now.outputs.begin(), now.outputs.end());
    return each_->run(all, workers, trace);
  }

 private:
  /// Holding the inputs keeps their addresses from passing to other tensors.
  struct Memory {
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
  };

  std::vector<Tensor> recall(const std::vector<Tensor>& inputs) const {
    const auto same = [](const Tensor& a, const Tensor& b) { return a.is_same(b); };
    const std::lock_guard lock(mutex_);
    const bool known =
        std::equal(inputs.begin(), inputs.end(), last_.inputs.begin(), last_.inputs.end(), same);
    return known ? last_.outputs : std::vector<Tensor>();
  }

  std::vector<size_t> steady_inputs_;
  std::shared_ptr<const Program> once_;
  std::shared_ptr<const Program> each_;
  mutable std::mutex mutex_;
  mutable Memory last_;
};

}  // namespace

std::shared_ptr<const Program> remember(std::vector<size_t> steady_inputs,
                                        std::shared_ptr<const Program> once,
                                        std::shared_ptr<const Program> each) {
  return std::make_shared<RememberingProgram>(std::move(steady_inputs), std::move(once),
                                              std::move(each));
}

}  // namespace tapetum
