#include "backends/tenstorrent/plan/finish.h"

#include <algorithm>

namespace tapetum::tenstorrent {
namespace {

/// Of the 1.4 MB that each of at least 110 cores has. Kernels need the rest for their own buffers.
constexpr int64_t kL1Budget = int64_t{110} * 160 * 1024;

std::vector<int> count_readers(const Plan& plan) {
  std::vector<int> readers(plan.slots.size());
  for (const Output& output : plan.outputs) ++readers[output.slot];
  for (auto call = plan.calls.rbegin(); call != plan.calls.rend(); ++call) {
    if (readers[call->result] == 0) continue;
    for (const int slot : call->operands()) ++readers[slot];
  }
  return readers;
}

void drop_unread(Plan& plan) {
  const std::vector<int> readers = count_readers(plan);
  const auto is_unread = [&](const auto& entry) { return readers[entry.first] == 0; };
  std::erase_if(plan.calls, [&](const Call& call) { return readers[call.result] == 0; });
  std::erase_if(plan.inputs, is_unread);
  std::erase_if(plan.constants, is_unread);
}

/// The keyword that makes `producer` apply that activation too; none if there is no such keyword.
Keywords activation_keyword(const std::string& producer, const std::string& activation) {
  if (producer == "linear" && (activation == "relu" || activation == "gelu")) {
    return {{"activation", Argument::text(activation)}};
  }
  if (activation != "relu") return {};
  const Argument relu = Argument::made_by("UnaryWithParam", {Argument::member("UnaryOpType.RELU")});
  if (producer == "add") return {{"activations", Argument::list({relu})}};
  if (producer == "conv2d") {
    return {{"conv_config", Argument::made_by("Conv2dConfig", {}, {{"activation", relu}})}};
  }
  return {};
}

void fuse_activations(Plan& plan) {
  const std::vector<int> readers = count_readers(plan);
  std::vector<Call> calls;
  std::vector<int> producers(plan.slots.size(), -1);
  for (Call& call : plan.calls) {
    const std::vector<int> operands = call.operands();
    const bool follows = operands.size() == 1 && call.keywords.empty() &&
                         readers[operands[0]] == 1 && producers[operands[0]] >= 0;
    Call* producer = follows ? &calls[producers[operands[0]]] : nullptr;
    const Keywords fused =
        follows ? activation_keyword(producer->function, call.function) : Keywords();
    if (fused.empty()) {
      producers[call.result] = static_cast<int>(calls.size());
      calls.push_back(std::move(call));
    } else {
      producer->keywords.push_back(fused[0]);
      producer->result = call.result;
    }
  }
  plan.calls = std::move(calls);
}

/// For each slot, the last call that reads it; one past the last call for an output.
std::vector<size_t> last_reads(const Plan& plan) {
  std::vector<size_t> last(plan.slots.size());
  for (size_t i = 0; i < plan.calls.size(); ++i) {
    for (const int slot : plan.calls[i].operands()) last[slot] = i;
  }
  for (const Output& output : plan.outputs) last[output.slot] = plan.calls.size();
  return last;
}

bool is_view(const Call& call, const Plan& plan) {
  if (call.function != "reshape") return false;
  const Form& from = plan.slots[call.operands()[0]];
  const Form& to = plan.slots[call.result];
  return from.layout == Layout::kTiled ? same_tiles(from.shape, to.shape)
                                       : from.shape.back() == to.shape.back();
}

/// These slice their work to fit what they take to be an empty L1.
bool wants_all_of_l1(const Call& call) {
  return call.function == "conv2d" || call.function == "max_pool2d";
}

/// These may first rearrange their whole operand, in the memory that their result is to have.
bool is_reduction(const Call& call) {
  const std::string& name = call.function;
  return name == "sum" || name == "mean" || name == "max" || name == "min";
}

/// The slots that cannot be in L1, however small they are.
std::vector<bool> slots_bound_to_dram(const Plan& plan) {
  std::vector<bool> bound(plan.slots.size());
  for (auto call = plan.calls.rbegin(); call != plan.calls.rend(); ++call) {
    if (is_reduction(*call)) bound[call->result] = true;
    if (bound[call->result] && is_view(*call, plan)) bound[call->operands()[0]] = true;
    for (const auto& [name, argument] : call->keywords) {
      if (name == "attn_mask") bound[argument.slots[0]] = true;
    }
  }
  return bound;
}

void place_in_memory(Plan& plan) {
  const size_t count = plan.calls.size();
  const std::vector<bool> in_dram = slots_bound_to_dram(plan);
  // A view keeps its source's memory.
  std::vector<size_t> last = last_reads(plan);
  for (auto call = plan.calls.rbegin(); call != plan.calls.rend(); ++call) {
    if (!is_view(*call, plan)) continue;
    size_t& source = last[call->operands()[0]];
    source = std::max(source, last[call->result]);
  }
  std::vector<int64_t> room(count + 1, kL1Budget);
  room[count] = 0;
  for (size_t i = 0; i < count; ++i) {
    if (wants_all_of_l1(plan.calls[i])) room[i] = 0;
  }
  for (size_t i = 0; i < count; ++i) {
    Call& call = plan.calls[i];
    if (is_view(call, plan)) continue;
    const Form& form = plan.slots[call.result];
    const int64_t bytes = stored_bytes(form);
    const std::span<int64_t> life(&room[i], last[call.result] - i + 1);
    // A row lies whole in one core, so only tiles are sure to spread evenly.
    const bool fits = form.layout == Layout::kTiled && !in_dram[call.result] &&
                      *std::min_element(life.begin(), life.end()) >= bytes;
    for (int64_t& left : life) left -= fits ? bytes : 0;
    call.keywords.emplace_back("memory_config",
                               Argument::member(fits ? "L1_MEMORY_CONFIG" : "DRAM_MEMORY_CONFIG"));
  }
}

void free_after_last_reads(Plan& plan) {
  const std::vector<size_t> last = last_reads(plan);
  for (const Call& call : plan.calls) {
    if (last[call.result] < plan.calls.size()) {
      plan.calls[last[call.result]].frees.push_back(call.result);
    }
  }
}

}  // namespace

void finish(Plan& plan) {
  drop_unread(plan);
  fuse_activations(plan);
  place_in_memory(plan);
  free_after_last_reads(plan);
}

}  // namespace tapetum::tenstorrent
