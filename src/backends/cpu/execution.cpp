#include "backends/cpu/execution.h"

#include <algorithm>
#include <numeric>

#include "base/memory.h"
#include "base/stopwatch.h"
#include "graph/branches.h"

namespace tapetum::cpu {

Execution::Execution(const Schedule& schedule, std::span<const Tensor> inputs,
                     std::unique_ptr<Buffer>& arena, BufferPool& results, const Workers& workers,
                     Trace* trace)
    : schedule_(schedule),
      arena_(arena),
      results_(results),
      workers_(workers),
      trace_(trace),
      addresses_(schedule.owners.size()),
      tensors_(schedule.owners.size()) {
  for (size_t slot = 0; slot < tensors_.size(); ++slot) {
    if (schedule.last_reader[slot] >= 0) hold(slot, schedule.constants[slot].constant);
  }
  for (size_t i = 0; i < inputs.size(); ++i) hold(schedule.inputs[i], inputs[i]);
}

void Execution::hold(Slot slot, Tensor tensor) {
  // An input, which is only read, may have to come from another device first.
  addresses_[slot] = const_cast<std::byte*>(tensor.bytes());
  tensors_[slot] = std::move(tensor);
}

std::vector<Tensor> Execution::run(const Segment& first) {
  run_segment(first);
  const Segment* last = &first;
  Segment later;
  while (last->end_step < schedule_.steps.size()) {
    later = schedule_.steps[last->end_step].if_true ? run_branch(*last) : plan_after(*last);
    last = &later;
    run_segment(later);
  }

  std::vector<Tensor> outputs;
  for (const Slot slot : schedule_.outputs) {
    const Slot owner = schedule_.owners[slot];
    const Tensor output = tensors_[owner].reshaped(to_shape(last->infos[slot].shape).value());
    // An input may be a view of memory that the caller reuses, and a constant serves later runs
    // too.
    const bool is_shared = last->infos[owner].constant ||
                           std::count(schedule_.inputs.begin(), schedule_.inputs.end(), owner) > 0;
    outputs.push_back(is_shared ? output.clone() : output);
  }
  return outputs;
}

void Execution::run_segment(const Segment& segment) {
  if (!arena_ || arena_->size() < static_cast<size_t>(segment.arena_bytes)) {
    arena_.reset();
    // Asking costs more than a small run does.
    constexpr int64_t kWorthAsking = 4 << 20;
    if (segment.arena_bytes >= kWorthAsking) {
      if (const auto shortage = memory_shortage(segment.arena_bytes))
        fail<InferenceError>("there is not enough memory to run the model: {}", *shortage);
    }
    arena_ = std::make_unique<Buffer>(segment.arena_bytes);
  }
  for (const auto& [slot, offset] : segment.in_arena) addresses_[slot] = arena_->data() + offset;
  for (const Slot slot : segment.known) hold(slot, segment.infos[slot].constant);
  for (const Slot slot : segment.lasting) {
    const TensorInfo& info = segment.infos[slot];
    const Shape shape = to_shape(info.shape).value();
    const auto buffer = results_.take(element_count(shape) * size_of(info.dtype));
    hold(slot, Tensor(info.dtype, shape, buffer->data(), buffer));
  }
  for (const auto& [launch, offset] : segment.launches) run_launch(launch, arena_->data() + offset);
}

void Execution::run_launch(const Launch& launch, std::byte* workspace) {
  std::vector<double> shares(trace_ != nullptr ? launch.entries.size() : 0, 1.0);
  const Stopwatch stopwatch;
  launch.run({addresses_, schedule_.owners, workspace, workers_, shares});
  if (trace_ == nullptr) return;
  const double milliseconds = stopwatch.elapsed_ms();
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (size_t i = 0; i < shares.size(); ++i) {
    trace_->emplace_back(launch.entries[i]).milliseconds =
        total > 0 ? milliseconds * shares[i] / total : 0;
  }
}

Segment Execution::run_branch(const Segment& done) {
  const Step& step = schedule_.steps[done.end_step];
  std::vector<Tensor> inputs;
  for (const Slot slot : step.calls[0].inputs) {
    inputs.push_back(
        tensors_[schedule_.owners[slot]].reshaped(to_shape(done.infos[slot].shape).value()));
  }
  const Program& taken = holds(inputs[0]) ? *step.if_true : *step.if_false;
  Segment segment{.end_step = done.end_step + 1, .infos = done.infos};
  Slot slot = step.calls[0].output;
  for (Tensor& output : taken.run(std::span(inputs).subspan(1), workers_, trace_)) {
    segment.infos[slot] = TensorInfo::like(output);
    hold(slot++, std::move(output));
  }
  return segment;
}

Segment Execution::plan_after(const Segment& done) {
  const size_t step = done.end_step;
  std::vector<TensorInfo> infos = done.infos;
  // The step that ended the segment may take its size from any data, as NonZero does.
  const std::vector<Slot>& awaited = schedule_.steps[step].calls[0].inputs;
  for (size_t slot = 0; slot < infos.size(); ++slot) {
    const Slot owner = schedule_.owners[slot];
    if (schedule_.last_reader[owner] < static_cast<int64_t>(step)) tensors_[owner] = {};
    const Tensor& tensor = tensors_[owner];
    const bool may_hold_sizes =
        tensor && (!is_floating(tensor.dtype()) || tensor.count() <= kSmallTensor ||
                   std::count(awaited.begin(), awaited.end(), slot) > 0);
    if (may_hold_sizes && infos[slot]) {
      infos[slot].constant = tensor.reshaped(to_shape(infos[slot].shape).value());
    }
  }
  Segment next = plan_segment(schedule_, step, std::move(infos), workers_.threads());
  if (next.end_step == step) {
    fail<InferenceError>("the size of {} cannot be determined",
                         schedule_.steps[step].calls[0].operation.label());
  }
  return next;
}

}  // namespace tapetum::cpu
