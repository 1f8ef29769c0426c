#include "backends/cpu/explain.h"

#include <algorithm>

#include "backends/cpu/schedule.h"
#include "graph/branches.h"

namespace tapetum::cpu {
namespace {

std::pair<Treatment, std::string_view> treatment_of(const Call& call, const Step& step,
                                                    bool is_view, bool is_fused) {
  if (call.operation.branches) return {Treatment::kFolded, "picks one of two compiled branches"};
  if (is_view) return {Treatment::kFolded, "a view of its input, with nothing to copy"};
  if (!step.kernel) return {Treatment::kFolded, "known from the shapes when a run is planned"};
  if (step.kernel->is_reference()) {
    return {Treatment::kReference, "plain code on one thread: no kernel takes these arguments"};
  }
  if (is_fused) return {Treatment::kFused, "vectorised, in one pass with its neighbours"};
  return {Treatment::kKernel, "a vectorised kernel of its own"};
}

void explain_into(std::vector<NodeTreatment>& nodes, const Graph& graph, Isa isa) {
  const Schedule schedule = make_schedule(graph, {isa});
  const auto owns_memory = [&](const Call& call) {
    return schedule.owners[call.output] == call.output;
  };
  for (const Step& step : schedule.steps) {
    const bool is_fused = std::count_if(step.calls.begin(), step.calls.end(), owns_memory) > 1;
    for (const Call& call : step.calls) {
      const Operation& operation = call.operation;
      const auto [treatment, reason] = treatment_of(call, step, !owns_memory(call), is_fused);
      nodes.push_back(
          {std::string(operation.op->name), operation.name, treatment, std::string(reason)});
      if (!operation.branches) continue;
      explain_into(nodes, operation.branches->if_true, isa);
      explain_into(nodes, operation.branches->if_false, isa);
    }
  }
}

}  // namespace

std::vector<NodeTreatment> explain(const Graph& graph, Isa isa) {
  std::vector<NodeTreatment> nodes;
  explain_into(nodes, graph, isa);
  return nodes;
}

}  // namespace tapetum::cpu
