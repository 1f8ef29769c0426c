#include "backends/tenstorrent/partition.h"

#include <algorithm>

#include "backends/tenstorrent/flops.h"
#include "backends/tenstorrent/rules/site.h"
#include "backends/tenstorrent/wide.h"
#include "compiler/sizes.h"

namespace tapetum::tenstorrent {
namespace {

bool is_leaf(const Value& value) { return value.is("Input") || value.is("Constant"); }

/// Features, which an earlier run may have left on the card, as against pixels or coordinates.
bool looks_like_features(const Shape& shape) {
  constexpr int64_t kFewestChannels = 8;
  const Shape rows = as_rows(shape);
  return rows[0] > 1 && rows[1] >= kFewestChannels;
}

}  // namespace

Partition::Partition(const Graph& graph, const Sizing& sizing, const Policy& policy,
                     const std::vector<std::string>& resident)
    : sizing_(sizing), policy_(policy) {
  for (const auto& [name, value] : graph.outputs) {
    outputs_.insert(value);
    if (std::count(resident.begin(), resident.end(), name) > 0) resident_.insert(value);
  }
  const std::vector<Value> nodes = graph.nodes();
  std::vector<Value> results;
  for (const Value& output : outputs_) {
    if (!resident_.contains(output)) results.push_back(output);
  }
  wide_ = wide_values(nodes, results);

  std::vector<Value> all;
  for (const Value& node : nodes) {
    for (int index = 0; !is_leaf(node) && index < std::ssize(node.node().outputs); ++index) {
      places_[all.emplace_back(node.sibling(index))] = choose_place(node.sibling(index));
    }
  }
  // A rule may read past an operand, or not need it at all.
  for (auto value = all.rbegin(); value != all.rend(); ++value) {
    if (!outputs_.contains(*value) && !reading_stages_.contains(*value)) continue;
    values_.push_back(*value);
    const Place& where = place(*value);
    for (const Value& read : where.reads) reading_stages_[read].push_back(where.stage);
    stage_count_ = std::max(stage_count_, where.stage + 1);
  }
  std::reverse(values_.begin(), values_.end());
}

bool Partition::may_be_on_card(const Value& value) const {
  if (!value.is("Input")) return !is_leaf(value) && place(value).on_card();
  const std::optional<Shape> shape = sizing_.shape(value);
  return value.dtype() == DType::kFloat32 && !wide_.contains(value) && shape &&
         looks_like_features(*shape);
}

Place Partition::choose_place(const Value& value) const {
  const auto first_stage = [&](const std::vector<Value>& reads, int parity) {
    int stage = 0;
    for (const Value& read : reads) stage = std::max(stage, is_leaf(read) ? 0 : place(read).stage);
    return stage + (stage % 2 == parity ? 0 : 1);
  };
  Place where{.reason = "it comes before any product, and is exact on the host"};
  try {
    Emitter scratch(policy_);
    scratch.begin_node("", wide_.contains(value));
    const auto stand_in = [&](const Value& read) {
      return scratch.fed(sizing_.shape(read).value(), "", {{read}});
    };
    Site site(value, sizing_, scratch, stand_in);
    lower(site);
    const std::vector<Value>& reads = site.reads();
    if (is_product(value) || std::any_of(reads.begin(), reads.end(),
                                         [&](const Value& read) { return may_be_on_card(read); })) {
      return {std::max(first_stage(reads, 1), first_stage(site.host_reads(), 0) + 1), reads};
    }
  } catch (const Declined& refusal) {
    where.reason = refusal.what();
  }
  const std::vector<Value>& inputs = value.node().inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i] || (reads_only_shape(value, i) && sizing_.shape(inputs[i]))) continue;
    where.reads.push_back(inputs[i]);
  }
  where.stage = first_stage(where.reads, 0);
  return where;
}

bool Partition::is_read_after(const Value& value, int stage, bool by_card) const {
  const auto found = reading_stages_.find(value);
  return found != reading_stages_.end() &&
         std::any_of(found->second.begin(), found->second.end(),
                     [&](int reader) { return reader > stage && (!by_card || reader % 2 == 1); });
}

Plan Partition::plan(int stage) const {
  Emitter out(policy_);
  std::unordered_map<Value, Array> arrays;
  const auto array_of = [&](const Value& value) {
    Array& array = arrays[value];
    if (array) return array;
    const Shape shape = sizing_.shape(value).value();
    const Element element = wide_.contains(value) ? Element::kFloat32 : policy_.activations;
    array =
        may_be_on_card(value) ? out.received(value, shape, element) : out.fed(shape, "", {{value}});
    return array;
  };
  for (const Value& value : values_) {
    if (place(value).stage != stage) continue;
    out.begin_node(value.node().operation.label(), wide_.contains(value));
    Site site(value, sizing_, out, array_of);
    const Array result = lower(site);
    arrays[value] = result;
    if (!outputs_.contains(value) && !is_read_after(value, stage, false)) continue;
    out.output(value, result, resident_.contains(value) || is_read_after(value, stage, true));
  }
  return std::move(out).finish();
}

Partition::HostStage Partition::host_stage(int stage) const {
  HostStage host;
  std::vector<Value> measure_ports;
  std::unordered_map<Value, Value> rebuilt;
  std::unordered_map<Value, Value> measured;
  const auto port_for = [](const Value& value) { return Value::input("", value.info()); };
  const auto operand = [&](const Value& input, const Place& reader) {
    if (!input || input.is("Constant")) return input;
    if (const auto found = rebuilt.find(input); found != rebuilt.end()) return found->second;
    if (std::count(reader.reads.begin(), reader.reads.end(), input) > 0) {
      host.reads.push_back(input);
      return rebuilt[input] = host.graph.inputs.emplace_back(port_for(input));
    }
    if (!measured.contains(input)) {
      host.measures.push_back(input);
      measured[input] = measure_ports.emplace_back(port_for(input));
    }
    return measured[input];
  };
  for (const Value& value : values_) {
    if (place(value).stage != stage) continue;
    if (!rebuilt.contains(value)) {
      std::vector<Value> inputs;
      for (const Value& input : value.node().inputs) inputs.push_back(operand(input, place(value)));
      const Value node = make_node(value.node().operation, std::move(inputs));
      for (int i = 0; i < std::ssize(value.node().outputs); ++i) {
        rebuilt[value.sibling(i)] = node.sibling(i);
      }
    }
    if (!outputs_.contains(value) && !is_read_after(value, stage, false)) continue;
    host.graph.outputs.push_back({std::to_string(host.results.size()), rebuilt[value]});
    host.results.push_back(value);
  }
  host.graph.inputs.insert(host.graph.inputs.end(), measure_ports.begin(), measure_ports.end());
  return host;
}

}  // namespace tapetum::tenstorrent
