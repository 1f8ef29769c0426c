#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/precision.h"
#include "compiler/program.h"
#include "graph/graph.h"

namespace tapetum {

/// What a session keeps for tools that look inside a model; see Session::record().
enum class Keep {
  kNothing,
  kGraphAndLastRun,
  /// The graph is not compiled, so the session costs little and cannot run.
  kOnlyGraph,
};

struct SessionOptions {
  /// Empty means TAPETUM_DEVICE, or else "cpu".
  std::string device;
  /// The execution provider. Empty picks the device's own.
  std::string provider;
  Precision precision = Precision::kAuto;
  /// 0 means one for each available CPU.
  int threads = 0;
  Keep keep = Keep::kNothing;
  /// This many of the first inputs often stay the same, as an image's features do between clicks.
  /// What depends on them alone is then kept for as long as the very same tensors come again, so
  /// they must own their memory and never change.
  size_t steady_inputs = 0;
};

/// A session's graph as it was given, and the tensors of its latest run.
struct SessionRecord {
  Graph graph;
  /// Makes another session like it, without a record.
  SessionOptions options;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

/// What the options came to on this machine.
struct Placement {
  std::string device;
  std::string provider;
  Precision precision;
  std::string isa;
  int threads;
};

/// Throws InputError if the options name something unknown or unavailable.
Placement resolve_placement(const SessionOptions& options);

/// The fastest precision on this machine that is no narrower than `narrowest`, bf16 or int8.
Precision fastest_precision(Precision narrowest);

struct BackendStatus {
  std::string device;
  std::string provider;
  /// Why it cannot be used; empty if it can.
  std::string obstacle;
};

std::vector<BackendStatus> backend_statuses();

struct RunOptions {
  const Cancellation* cancellation = nullptr;
  /// Takes the pool's threads from other runs, for work that someone is waiting on.
  bool urgent = false;
  /// Receives the cost of each operator, unless null.
  Trace* trace = nullptr;
};

struct Port {
  std::string name;
  TensorInfo info;
};

/// A graph compiled and packed once, to run at any sizes that its symbols allow. Copies share the
/// program, and any number of threads may run it at once.
class Session {
 public:
  /// Throws ModelError if the graph cannot be compiled.
  explicit Session(Graph graph, const SessionOptions& options = {});

  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  const Placement& placement() const { return placement_; }

  /// Inputs and outputs are in the ports' order. Throws InputError if an input does not fit its
  /// port, and InferenceError if the run fails.
  std::vector<Tensor> run(std::span<const Tensor> inputs, const RunOptions& options = {}) const;

  /// Throws Error unless the options asked to keep one.
  SessionRecord record() const;

 private:
  struct Recorder;

  void check_inputs(std::span<const Tensor> inputs) const;

  Placement placement_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::shared_ptr<const Program> program_;
  std::shared_ptr<Recorder> recorder_;
};

}  // namespace tapetum
