#include "backends/tenstorrent/plan/plan.h"

#include <fmt/format.h>

#include "base/text.h"

namespace tapetum::tenstorrent {
namespace {

std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') json += '\\';
    json += letter;
  }
  return json + '"';
}

}  // namespace

std::vector<int> Call::operands() const {
  std::vector<int> all = Argument::list(arguments).slots;
  for (const auto& [name, argument] : keywords) {
    all.insert(all.end(), argument.slots.begin(), argument.slots.end());
  }
  return all;
}

std::string to_json(const Plan& plan) {
  const auto describe_slot = [&](int slot) {
    const auto& [shape, element, layout] = plan.slots[slot];
    return fmt::format(R"("slot":{},"shape":{},"dtype":"{}","layout":"{}")", slot, to_string(shape),
                       name_of(element), name_of(layout));
  };
  std::vector<std::string> inputs;
  inputs.reserve(plan.inputs.size());
  std::vector<std::string> constants;
  constants.reserve(plan.constants.size());
  std::vector<std::string> calls;
  calls.reserve(plan.calls.size());
  std::vector<std::string> outputs;
  outputs.reserve(plan.outputs.size());
  for (const auto& [slot, feed] : plan.inputs) inputs.push_back("{" + describe_slot(slot) + "}");
  for (const auto& [slot, constant] : plan.constants) {
    constants.push_back("{" + describe_slot(slot) + "}");
  }
  for (const Call& call : plan.calls) {
    calls.push_back(fmt::format(
        R"({{"function":"{}","arguments":{},"keywords":{},"result":{{{}}},"frees":[{}],"node":{}}})",
        call.function, Argument::list(call.arguments).json, to_json(call.keywords),
        describe_slot(call.result), fmt::join(call.frees, ","), json_string(call.node)));
  }
  for (const Output& output : plan.outputs) {
    outputs.push_back(
        fmt::format(R"({{{},"resident":{}}})", describe_slot(output.slot), output.resident));
  }
  return fmt::format(
      "{{\"version\":{},\n\"inputs\":[{}],\n\"constants\":[{}],\n\"calls\":[{}],\n\"outputs\":[{}]"
      "}}",
      kPlanVersion, join(inputs, ",\n"), join(constants, ",\n"), join(calls, ",\n"),
      join(outputs, ",\n"));
}

}  // namespace tapetum::tenstorrent
