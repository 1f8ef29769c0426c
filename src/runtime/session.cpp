#include "runtime/session.h"

#include <map>
#include <mutex>
#include <utility>

#include "base/text.h"
#include "compiler/hoist.h"
#include "runtime/backends.h"
#include "runtime/remembering_program.h"

namespace tapetum {

std::vector<BackendStatus> backend_statuses() {
  std::vector<BackendStatus> statuses;
  for (const auto& [backend, route] : matching_routes({.device = "all"})) {
    statuses.push_back({route.device, route.provider, backend->obstacle(route)});
  }
  return statuses;
}

Placement resolve_placement(const SessionOptions& options) {
  const auto [backend, route] = choose_route(options);
  return backend->place(route, options);
}

Precision fastest_precision(Precision narrowest) {
  return fastest_precision(narrowest, {.device = "cpu"});
}

Precision fastest_precision(Precision narrowest, const SessionOptions& options) {
  const auto [backend, route] = choose_route(options);
  return backend->fastest_precision(route, narrowest);
}

SessionOptions with_resident_outputs(SessionOptions options, const Graph& graph) {
  options.resident_outputs.clear();
  for (const NamedValue& output : graph.outputs) options.resident_outputs.push_back(output.name);
  return options;
}

struct Session::Recorder {
  std::mutex mutex;
  SessionRecord record;
};

Session::Session(Graph graph, const SessionOptions& options) {
  const auto [backend, route] = choose_route(options);
  placement_ = backend->place(route, options);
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
    graph = backend->prepare(std::move(graph));
    if (options.steady_inputs == 0) {
      program_ = backend->compile(std::move(graph), placement_, options);
      return;
    }
    Hoisted parts = hoist(std::exchange(graph, {}), options.steady_inputs);
    program_ = backend->compile(std::move(parts.each), placement_, options);
    if (parts.once.outputs.empty()) return;
    const SessionOptions keeping = with_resident_outputs(options, parts.once);
    program_ = remember(std::move(parts.steady_inputs),
                        backend->compile(std::move(parts.once), placement_, keeping), program_);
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
