#include "backends/tenstorrent/variant.h"

#include <algorithm>

#include "backends/cpu/compile.h"
#include "backends/tenstorrent/flops.h"
#include "backends/tenstorrent/resident.h"
#include "base/stopwatch.h"
#include "compiler/rewrite.h"
#include "graph/substitute.h"

namespace tapetum::tenstorrent {

Graph specialise(const Graph& graph, std::span<const Shape> inputs,
                 const std::vector<bool>& padded) {
  Graph fixed{graph.inputs, {}};
  std::unordered_map<Value, Value> replacements;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& input = graph.inputs[i];
    if (i < padded.size() && padded[i]) continue;
    if (input.info().has_rank && to_shape(input.shape())) continue;
    fixed.inputs[i] = replacements[input] =
        Value::input(input.node().operation.name, input.dtype(), to_dims(inputs[i]));
  }
  if (replacements.empty()) return graph;
  fixed.outputs = substitute(graph, std::move(replacements));
  return rewrite(std::move(fixed), {});
}

/// One run's values, at their true sizes.
class Variant::Frame {
 public:
  Frame(const Variant& variant, std::span<const Tensor> inputs)
      : sizing_(variant.graph_, variant.nodes_, shapes_of(inputs)) {
    for (size_t i = 0; i < inputs.size(); ++i) set(variant.graph_.inputs[i], inputs[i]);
  }

  void set(const Value& value, Tensor tensor) { tensors_[value] = std::move(tensor); }
  const Tensor& get(const Value& value) const {
    return value.is("Constant") ? value.tensor() : tensors_.at(value);
  }
  Shape shape(const Value& value) const { return sizing_.shape(value).value(); }

  /// The tensors of `reads`, and then tensors with the shapes of `measures` and no elements.
  std::vector<Tensor> gather(const std::vector<Value>& reads,
                             const std::vector<Value>& measures) const {
    std::vector<Tensor> all;
    all.reserve(reads.size() + measures.size());
    for (const Value& value : reads) all.push_back(get(value));
    for (const Value& value : measures)
      all.emplace_back(value.dtype(), shape(value), nullptr, nullptr);
    return all;
  }

 private:
  Sizing sizing_;
  std::unordered_map<Value, Tensor> tensors_;
};

Variant::Variant(Graph graph, std::span<const Shape> capacities, std::shared_ptr<Card> card,
                 const Policy& policy, const std::vector<std::string>& resident_outputs,
                 const Workers& workers)
    : graph_(std::move(graph)), nodes_(graph_.nodes()), card_(std::move(card)) {
  for (const NamedValue& output : graph_.outputs) {
    is_resident_.push_back(
        std::count(resident_outputs.begin(), resident_outputs.end(), output.name) > 0);
  }
  const Sizing sizing(graph_, nodes_, capacities);
  const Partition partition(graph_, sizing, policy, resident_outputs);
  for (int stage = 0; stage < partition.stage_count(); ++stage) {
    if (stage % 2 == 0) {
      host_parts_.push_back(compile_host_part(partition, stage, workers));
    } else {
      card_parts_.push_back(load_card_part(partition, stage, sizing));
    }
  }
}

Variant::HostPart Variant::compile_host_part(const Partition& partition, int stage,
                                             const Workers& workers) const {
  HostPart part{partition.host_stage(stage)};
  if (part.stage.results.empty()) return part;
  part.program = cpu::compile(std::move(part.stage.graph),
                              cpu::target_for(cpu::default_isa(), Precision::kFp32), workers);
  return part;
}

Variant::CardPart Variant::load_card_part(const Partition& partition, int stage,
                                          const Sizing& sizing) const {
  CardPart part{partition.plan(stage)};
  if (part.plan.outputs.empty()) return part;
  std::vector<Card::Handle> constants;
  constants.reserve(part.plan.constants.size());
  for (const auto& [slot, constant] : part.plan.constants) {
    constants.push_back(card_->share(constant, part.plan.slots[slot]));
  }
  // The plan's handle keeps its constants known, for other variants to share.
  const auto both = std::make_shared<std::pair<std::vector<Card::Handle>, Card::Handle>>(
      constants, card_->load(to_json(part.plan), constants));
  part.loaded = Card::Handle(both, both->second.get());
  part.plan.calls = {};
  for (const Value& value : partition.values()) {
    if (partition.place(value).stage == stage) part.flops += flops_of(value, sizing);
  }
  return part;
}

void Variant::run_on_card(const CardPart& part, Frame& frame) const {
  const Plan& plan = part.plan;
  std::vector<Card::Datum> inputs;
  for (const auto& [slot, feed] : plan.inputs) {
    const std::vector<Tensor> given = frame.gather(feed.reads, feed.measures);
    const Tensor tensor = feed.make ? feed.make(given) : given[0];
    const Resident* resident = Resident::of(tensor, *card_);
    if (resident != nullptr && resident->form() == plan.slots[slot]) {
      inputs.push_back({{}, resident->handle()});
    } else {
      inputs.push_back({fill_slot(tensor, plan.slots[slot])});
    }
  }
  const std::vector<Card::Datum> results = card_->run(part.loaded, inputs);
  for (size_t i = 0; i < plan.outputs.size(); ++i) {
    const auto& [slot, value, is_resident] = plan.outputs[i];
    const Shape shape = frame.shape(value);
    const int64_t count = element_count(shape);
    if (count > element_count(plan.slots[slot].shape)) {
      fail<InferenceError>("{} does not fit its capacity of {}", to_string(shape),
                           to_string(plan.slots[slot].shape));
    }
    const auto& [on_host, on_card] = results[i];
    frame.set(value, is_resident
                         ? Tensor::on_device(value.dtype(), shape,
                                             std::make_shared<Resident>(
                                                 card_, on_card, plan.slots[slot], value.dtype()))
                         : on_host.reshaped({on_host.count()})
                               .rows(0, count)
                               .reshaped(shape)
                               .cast(value.dtype()));
  }
}

std::vector<Tensor> Variant::run(std::span<const Tensor> inputs, const Workers& workers,
                                 Trace* trace) const {
  Frame frame(*this, inputs);
  for (size_t i = 0; i < host_parts_.size(); ++i) {
    if (const auto& [stage, program] = host_parts_[i]; program) {
      const std::vector<Tensor> results =
          program->run(frame.gather(stage.reads, stage.measures), workers, trace);
      for (size_t j = 0; j < results.size(); ++j) frame.set(stage.results[j], results[j]);
    }
    if (i == card_parts_.size() || !card_parts_[i].loaded) continue;
    // An empty task is where a cancelled run stops.
    workers.for_each(1, [](int64_t, int) {});
    const Stopwatch watch;
    run_on_card(card_parts_[i], frame);
    if (trace != nullptr) {
      trace->push_back(
          {"TT-NN", fmt::format("plan {}", i), "", watch.elapsed_ms(), card_parts_[i].flops});
    }
  }
  std::vector<Tensor> outputs;
  for (size_t i = 0; i < graph_.outputs.size(); ++i) {
    const Value& value = graph_.outputs[i].value;
    const Tensor& tensor = frame.get(value);
    const bool is_borrowed = value.is("Input") || value.is("Constant");
    const bool stays = tensor.device_memory() != nullptr ? is_resident_[i] : !is_borrowed;
    outputs.push_back(stays ? tensor : tensor.clone());
  }
  return outputs;
}

void Variant::rehearse() const {
  for (const auto& [plan, loaded, flops] : card_parts_) {
    if (!loaded) continue;
    std::vector<Card::Datum> zeros;
    zeros.reserve(plan.inputs.size());
    for (const auto& [slot, feed] : plan.inputs) {
      zeros.push_back({fill_slot(Tensor::zeros(DType::kFloat32, {0}), plan.slots[slot])});
    }
    card_->run(loaded, zeros);
  }
}

}  // namespace tapetum::tenstorrent
