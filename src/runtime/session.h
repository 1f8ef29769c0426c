#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/placement.h"
#include "compiler/program.h"
#include "graph/graph.h"

namespace tapetum {

/// A session's graph as it was given, and the tensors of its latest run.
struct SessionRecord {
  Graph graph;
  /// Makes another session like it, without a record.
  SessionOptions options;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

/// Throws InputError if the options name something unknown or unavailable.
Placement resolve_placement(const SessionOptions& options);

/// The fastest precision on this machine's CPU that is no narrower than `narrowest`, bf16 or int8.
Precision fastest_precision(Precision narrowest);
/// The same, on the device that the options name.
Precision fastest_precision(Precision narrowest, const SessionOptions& options);

/// `options`, with every output of `graph` resident.
SessionOptions with_resident_outputs(SessionOptions options, const Graph& graph);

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
