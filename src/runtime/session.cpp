#include "runtime/session.h"

#include <map>
#include <mutex>

#include "backends/cpu/compile.h"
#include "base/environment.h"
#include "base/text.h"
#include "compiler/optimise.h"
#include "runtime/remembering_program.h"

namespace tapetum {

std::vector<BackendStatus> backend_statuses() { return {{"cpu", "cpu", ""}}; }

Placement resolve_placement(const SessionOptions& options) {
  const std::string device =
      options.device.empty() ? environment("TAPETUM_DEVICE").value_or("cpu") : options.device;
  if (const std::string word = to_lower(trim(device)); word != "cpu" && word != "auto") {
    fail<InputError>("there is no back end for device {}{}; use cpu", quote(device),
                     options.device.empty() ? " (from TAPETUM_DEVICE)" : "");
  }
  if (!options.provider.empty() && to_lower(options.provider) != "cpu") {
    fail<InputError>("there is no execution provider {}; use cpu", quote(options.provider));
  }
  const cpu::Isa isa = cpu::target_for(cpu::default_isa(), options.precision).isa;
  const bool narrow =
      options.precision == Precision::kBf16 || options.precision == Precision::kInt8;
  return {"cpu", "cpu", narrow ? options.precision : Precision::kFp32,
          std::string(cpu::name_of(isa)), Workers(options.threads).threads()};
}

Precision fastest_precision(Precision narrowest) {
  const cpu::Isa isa = cpu::default_isa();
  if (narrowest == Precision::kInt8 && cpu::gains_by_int8(isa)) return Precision::kInt8;
  return cpu::can_multiply(isa, cpu::Format::kBf16) ? Precision::kBf16 : Precision::kFp32;
}

struct Session::Recorder {
  std::mutex mutex;
  SessionRecord record;
};

Session::Session(Graph graph, const SessionOptions& options)
    : placement_(resolve_placement(options)) {
  for (const Value& input : graph.inputs) {
    inputs_.push_back({input.node().operation.name, input.info()});
  }
  for (const auto& [name, value] : graph.outputs) {
    outputs_.push_back({name, {value.dtype(), value.shape()}});
    outputs_.back().info.has_rank = value.info().has_rank;
  }
  if (options.keep != Keep::kNothing) {
    recorder_ = std::make_shared<Recorder>();
    recorder_->record = {graph, options};
    recorder_->record.options.keep = Keep::kNothing;
  }
  if (options.keep == Keep::kOnlyGraph) return;
  try {
    const cpu::Target target = cpu::target_for(cpu::default_isa(), placement_.precision);
    const auto compile = [&](Graph part) {
      return cpu::compile(std::move(part), target, Workers(placement_.threads));
    };
    graph = optimise(std::move(graph));
    program_ = options.steady_inputs == 0
                   ? compile(std::move(graph))
                   : compile_remembering(hoist(graph, options.steady_inputs), compile);
  } catch (const std::bad_alloc&) {
    throw ModelError("there is not enough memory to load the model");
  }
}

SessionRecord Session::record() const {
  if (!recorder_) fail<Error>("this session keeps no record; set `keep` in its options");
  const std::lock_guard lock(recorder_->mutex);
  return recorder_->record;
}

void Session::check_inputs(std::span<const Tensor> inputs) const {
  if (inputs.size() != inputs_.size()) {
    fail<InputError>("the model takes {} inputs, not {}", inputs_.size(), inputs.size());
  }
  // The compiler relied on equal symbols being equal sizes.
  std::map<std::string, int64_t> symbols;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& [name, info] = inputs_[i];
    const Tensor& given = inputs[i];
    const auto refuse = [&, &name = name, &info = info](const std::string& detail) {
      fail<InputError>("input {} must be {}{}; got {}", quote(name), describe(info), detail,
                       describe(given));
    };
    if (!given || given.dtype() != info.dtype) refuse("");
    if (!info.has_rank) continue;
    if (given.rank() != info.rank()) refuse("");
    for (int axis = 0; axis < info.rank(); ++axis) {
      const Dim& dim = info.shape[axis];
      if (dim.is_number()) {
        if (dim != given.dim(axis)) refuse("");
        continue;
      }
      const int64_t size = symbols.emplace(dim.text(), given.dim(axis)).first->second;
      if (size != given.dim(axis)) refuse(fmt::format(", where {} is {}", dim.text(), size));
    }
  }
}

std::vector<Tensor> Session::run(std::span<const Tensor> inputs, const RunOptions& options) const {
  if (!program_) fail<Error>("this session only keeps its graph, and cannot run");
  check_inputs(inputs);
  const Workers workers = Workers(placement_.threads).cancelled_by(options.cancellation);
  try {
    std::vector<Tensor> outputs =
        program_->run(inputs, options.urgent ? workers.urgent() : workers, options.trace);
    if (recorder_) {
      const std::lock_guard lock(recorder_->mutex);
      recorder_->record.inputs.assign(inputs.begin(), inputs.end());
      recorder_->record.outputs = outputs;
    }
    return outputs;
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    throw InferenceError(error.what());
  } catch (const std::bad_alloc&) {
    throw InferenceError("there is not enough memory to run the model on these inputs");
  }
}

}  // namespace tapetum
