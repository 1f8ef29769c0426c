#include "backends/cpu/segment.h"

#include <algorithm>

#include "backends/cpu/planning_clock.h"
#include "base/memory.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "compiler/arena.h"

namespace tapetum::cpu {
namespace {

thread_local double spent_planning = 0;

/// False if a size is still unknown.
bool infer_sizes(const Step& step, std::vector<TensorInfo>& infos) {
  if (step.if_true) return false;  // Only the branch that runs can tell.
  for (const Call& call : step.calls) {
    std::vector<TensorInfo> inputs;
    inputs.reserve(call.inputs.size());
    for (const Slot slot : call.inputs)
      inputs.push_back(slot == kNoSlot ? TensorInfo() : infos[slot]);
    Slot slot = call.output;
    for (TensorInfo& output : call.operation.infer(inputs)) {
      if (!to_shape(output.shape)) return false;
      infos[slot++] = std::move(output);
    }
  }
  return true;
}

int64_t byte_size(const TensorInfo& info) {
  return product(info.shape).number() * static_cast<int64_t>(size_of(info.dtype));
}

void check_memory(int64_t bytes) {
  if (static_cast<uint64_t>(bytes) <= usable_memory_bytes()) return;
  fail<InferenceError>("these inputs need at least {} of memory, and this process may use {}",
                       format_bytes(bytes), format_bytes(usable_memory_bytes()));
}

}  // namespace

double planning_ms() { return spent_planning; }

Segment plan_segment(const Schedule& schedule, size_t first_step, std::vector<TensorInfo> infos,
                     int threads) {
  const Stopwatch watch;
  Segment segment;
  segment.end_step = first_step;
  while (segment.end_step < schedule.steps.size() &&
         infer_sizes(schedule.steps[segment.end_step], infos)) {
    ++segment.end_step;
  }

  std::vector<Lifetime> values;
  std::vector<Lifetime> workspaces;
  const auto end = static_cast<int64_t>(segment.end_step);
  for (auto index = static_cast<int64_t>(first_step); index < end; ++index) {
    const Step& step = schedule.steps[index];
    if (!step.kernel) {
      const Slot slot = step.calls[0].output;
      if (schedule.owners[slot] == slot && infos[slot].constant) segment.known.push_back(slot);
      continue;
    }
    const std::vector<Slot>& writes = step.kernel->writes;
    if (std::all_of(writes.begin(), writes.end(),
                    [&](Slot slot) { return !!infos[slot].constant; })) {
      segment.known.insert(segment.known.end(), writes.begin(), writes.end());
      continue;
    }
    int64_t written = 0;
    for (const Slot slot : writes) {
      const int64_t size = byte_size(infos[slot]);
      check_memory(written += size);
      if (schedule.last_reader[slot] >= end) {
        segment.lasting.push_back(slot);
      } else {
        segment.in_arena.push_back({slot, 0});
        values.push_back({size, index, std::max(index, schedule.last_reader[slot])});
      }
    }
    if (written == 0) continue;
    Launch launch = step.kernel->plan({infos, threads});
    workspaces.push_back({static_cast<int64_t>(launch.workspace_bytes), index, index});
    segment.launches.push_back({std::move(launch), 0});
  }

  values.insert(values.end(), workspaces.begin(), workspaces.end());
  const ArenaLayout layout = plan_arena(values, Buffer::kAlignment);
  check_memory(layout.size);
  auto offset = layout.offsets.begin();
  for (Segment::Placed& placed : segment.in_arena) placed.offset = *offset++;
  for (Segment::Planned& planned : segment.launches) planned.workspace_offset = *offset++;
  segment.arena_bytes = layout.size;
  segment.infos = std::move(infos);
  spent_planning += watch.elapsed_ms();
  return segment;
}

}  // namespace tapetum::cpu
