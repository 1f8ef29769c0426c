#include "backends/cpu/schedule.h"

#include <algorithm>

#include "backends/cpu/convolutions/convolutions.h"
#include "backends/cpu/indexing/indexing.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/rows/pipeline.h"
#include "compiler/patterns.h"
#include "compiler/rewrite.h"
#include "graph/unknown_rank.h"

namespace tapetum::cpu {
namespace {

/// The nodes of one step.
struct Group {
  std::vector<Value> nodes;
  bool is_pipeline;
};

/// Each node that works row by row joins the pipeline that makes its last input, if it can.
std::vector<Group> group_nodes(const Graph& graph) {
  std::vector<Group> groups;
  std::unordered_map<const Node*, int64_t> group_of;
  const auto group_making = [&](const Value& value) {
    const auto found = value ? group_of.find(&value.node()) : group_of.end();
    return found == group_of.end() ? -1 : found->second;
  };
  for (const Value& value : graph.nodes()) {
    if (value.is("Input") || value.is("Constant")) continue;
    const auto& inputs = value.node().inputs;
    int64_t latest = -1;
    for (const Value& input : inputs) latest = std::max(latest, group_making(input));

    const bool has_ranks = has_known_ranks(value.node());
    const bool by_rows = has_ranks && works_by_rows(value);
    bool joins =
        has_ranks && latest >= 0 && groups[latest].is_pipeline && (by_rows || is_reshaping(value));
    for (size_t i = 0; joins && i < inputs.size(); ++i) {
      joins = group_making(inputs[i]) != latest ||
              (reads_same_row(value, i) && !ends_pipeline(inputs[i]));
    }
    if (!joins) groups.push_back({{}, by_rows});
    const int64_t group = joins ? latest : static_cast<int64_t>(groups.size()) - 1;
    groups[group].nodes.push_back(value);
    group_of[&value.node()] = group;
  }
  return groups;
}

Call make_call(const Value& value, const Slots& slots) {
  Call call{value.node().operation, {}, slots[value]};
  for (const Value& input : value.node().inputs) call.inputs.push_back(slots[input]);
  return call;
}

/// Whether a shape rule may read the input's contents: sizes, or a few floats such as scales.
bool may_set_sizes(const Value& input, const Value& reader) {
  if (!is_floating(input.dtype())) return true;
  const Dim count = product(input.shape());
  return count.is_number() && count.number() <= kSmallTensor &&
         (reader.is("Range") || reader.is("Resize") || reader.is("OneHot")) &&
         !works_by_rows(reader);
}

std::unique_ptr<Kernel> lower_node(const Value& value, const Lowering& lowering) {
  // Planning knows every shape, so these have nothing left to do.
  if (is_reshaping(value) || value.is("Shape")) return nullptr;
  if (!has_known_ranks(value.node())) return lower_to_reference(value, lowering);
  for (const auto lower : {lower_attention, lower_matmul, lower_transpose, lower_winograd,
                           lower_sparse_conv, lower_scatter, lower_top_k, lower_group_norm}) {
    if (auto kernel = lower(value, lowering)) return kernel;
  }
  return lower_to_reference(value, lowering);
}

}  // namespace

Schedule make_schedule(const Graph& graph, const Target& target) {
  const Slots slots(graph);
  const Lowering lowering{target, slots};
  const std::vector<Group> groups = group_nodes(graph);

  Schedule schedule;
  schedule.steps.resize(groups.size());
  schedule.owners = slots.owners();
  schedule.last_reader.assign(slots.values().size(), -1);
  const auto note_reader = [&](Slot slot, int64_t step) {
    if (slot == kNoSlot) return;
    int64_t& last = schedule.last_reader[slots.owner(slot)];
    last = std::max(last, step);
  };
  const auto is_read = [&](const Value& value) {
    return schedule.last_reader[slots.owner(slots[value])] >= 0;
  };
  for (const Value& input : graph.inputs) schedule.inputs.push_back(slots[input]);
  for (const NamedValue& output : graph.outputs) {
    note_reader(schedule.outputs.emplace_back(slots[output.value]), groups.size());
  }

  // Backwards, so that each step knows which of its values later ones read.
  for (auto index = static_cast<int64_t>(groups.size()) - 1; index >= 0; --index) {
    const Group& group = groups[index];
    Step& step = schedule.steps[index];
    bool needed = false;
    for (const Value& value : group.nodes) {
      step.calls.push_back(make_call(value, slots));
      for (size_t i = 0; i < value.node().outputs.size(); ++i) needed |= is_read(value.sibling(i));
    }
    if (step.calls[0].operation.branches) {
      for (const Slot slot : step.calls[0].inputs) note_reader(slot, index);
    } else if (needed) {
      step.kernel = group.is_pipeline ? lower_pipeline(group.nodes, is_read, lowering)
                                      : lower_node(group.nodes[0], lowering);
    }
    if (step.kernel) {
      for (const Slot slot : step.kernel->reads) note_reader(slot, index);
    }
    for (const Value& value : group.nodes) {
      // Shape rules read inputs that hold sizes or scales, even where no kernel does.
      for (const Value& input : value.node().inputs) {
        if (input && may_set_sizes(input, value)) note_reader(slots[input], index);
      }
    }
  }

  for (const Value& value : slots.values()) {
    TensorInfo& info =
        schedule.constants.emplace_back(value.is("Constant") ? value.info() : TensorInfo());
    if (info && !is_read(value) && info.constant.count() > kSmallTensor) info.constant = {};
  }
  return schedule;
}

}  // namespace tapetum::cpu
