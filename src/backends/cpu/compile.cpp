#include "backends/cpu/compile.h"

#include <algorithm>
#include <list>
#include <mutex>

#include "backends/cpu/arenas.h"
#include "backends/cpu/convolutions/convolutions.h"
#include "backends/cpu/execution.h"
#include "backends/cpu/pool_in_cells.h"
#include "compiler/optimise.h"
#include "graph/branches.h"

namespace tapetum::cpu {
namespace {

class CpuProgram final : public Program {
 public:
  CpuProgram(Schedule schedule, const Workers& workers) : schedule_(std::move(schedule)) {
    for (const Step& step : schedule_.steps) {
      if (step.kernel) step.kernel->pack(weights_, workers);
    }
  }

  std::vector<Tensor> run(std::span<const Tensor> inputs, const Workers& workers,
                          Trace* trace) const override {
    const std::shared_ptr<const Segment> plan = plan_for(inputs, workers.threads());
    std::unique_ptr<Buffer> arena = arenas_.take(plan->arena_bytes);
    std::vector<Tensor> outputs =
        Execution(schedule_, inputs, arena, *results_, workers, trace).run(*plan);
    arenas_.give_back(std::move(arena));
    return outputs;
  }

 private:
  struct RecentPlan {
    Shape key;
    std::shared_ptr<const Segment> plan;
  };

  /// Enough for the prompt sizes of an interactive session; planning anew is merely slower.
  static constexpr size_t kRecentPlans = 16;

  std::shared_ptr<const Segment> plan_for(std::span<const Tensor> inputs, int threads) const {
    Shape key = {threads};
    for (const Tensor& input : inputs) {
      key.push_back(input.rank());
      key.insert(key.end(), input.shape().begin(), input.shape().end());
    }
    std::unique_lock lock(mutex_);
    const auto found = std::find_if(recent_.begin(), recent_.end(),
                                    [&](const RecentPlan& recent) { return recent.key == key; });
    if (found != recent_.end()) {
      recent_.splice(recent_.begin(), recent_, found);
      return found->plan;
    }
    lock.unlock();
    std::vector<TensorInfo> infos = schedule_.constants;
    for (size_t i = 0; i < inputs.size(); ++i)
      infos[schedule_.inputs[i]] = TensorInfo::like(inputs[i]);
    auto plan =
        std::make_shared<const Segment>(plan_segment(schedule_, 0, std::move(infos), threads));
    lock.lock();
    recent_.push_front({std::move(key), plan});
    if (recent_.size() > kRecentPlans) recent_.pop_back();
    return plan;
  }

  WeightStore weights_;
  Schedule schedule_;
  /// One run's outputs, which its caller has often let go by the next.
  std::shared_ptr<BufferPool> results_ = std::make_shared<BufferPool>(schedule_.outputs.size());
  mutable std::mutex mutex_;
  mutable std::list<RecentPlan> recent_;
  mutable Arenas arenas_;
};

}  // namespace

std::unique_ptr<Program> compile(Graph graph, const Target& target, const Workers& workers) {
  constexpr Rule kRules[] = {pool_in_cells, use_winograd};
  graph = rewrite(std::move(graph), kRules);
  Schedule schedule = make_schedule(graph, target);
  graph = {};
  for (Step& step : schedule.steps) {
    // Taken out of the step, so that the branches' weights are freed once they are packed.
    if (const auto branches = std::move(step.calls[0].operation.branches)) {
      step.if_true = compile(optimise(branches->if_true), target, workers);
      step.if_false = compile(optimise(branches->if_false), target, workers);
    }
  }
  return std::make_unique<CpuProgram>(std::move(schedule), workers);
}

}  // namespace tapetum::cpu
