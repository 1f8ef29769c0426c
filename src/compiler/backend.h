#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/placement.h"
#include "compiler/program.h"
#include "compiler/treatment.h"
#include "graph/graph.h"

namespace tapetum {

/// One way to run a graph, in the words of --device and --ep.
struct Route {
  std::string device;
  std::string provider;

  bool operator==(const Route&) const = default;
};

/// What a back end would do with a graph.
struct Explanation {
  /// Nodes keep the names that they have in the graph.
  std::vector<NodeTreatment> nodes;
  /// Multiplications and additions in matrix products; both 0 if the back end does not count them.
  double device_flops = 0;
  double host_flops = 0;
};

/// Turns graphs into programs for some devices. Any number of threads may use it at once.
class Backend {
 public:
  virtual ~Backend() = default;

  /// As in "onnxruntime".
  virtual std::string name() const = 0;
  /// All that it knows, usable here or not, the best for each device first. In lower case.
  virtual std::vector<Route> routes() const = 0;
  /// Why the route cannot be used on this machine, and what to install; empty if it can.
  virtual std::string obstacle(const Route& route) const = 0;

  /// Settles the precision, for which kAuto means its most accurate, and refuses bad options with
  /// InputError. It is asked before a model's files are fetched, so it must not claim the device.
  virtual Placement place(const Route& route, const SessionOptions& options) const = 0;
  /// What "auto" means for a model that passed its accuracy gate down to `narrowest`.
  virtual Precision fastest_precision(const Route& route, Precision narrowest) const = 0;

  /// The rewrites that come before compile() and explain().
  virtual Graph prepare(Graph graph) const = 0;
  /// `graph` is a prepared one or a part of it. Outputs that `options` calls resident should be
  /// tensors over a DeviceMemory, and any input may be one. Throws ModelError.
  virtual std::unique_ptr<Program> compile(Graph graph, const Placement& placement,
                                           const SessionOptions& options) const = 0;
  /// Readies what its new programs may need and have not met yet, such as other buckets.
  virtual void warm_up(const Cancellation* /*cancellation*/) const {}
  /// A JSON object about the device that the options name, if it is open and has more to tell.
  virtual std::string describe_device(const SessionOptions& /*options*/) const { return ""; }
  /// Works without the hardware and its libraries. `sample_inputs` give the sizes of a typical
  /// call, and are empty where none is known.
  virtual Explanation explain(const Graph& graph, const Route& route,
                              std::span<const Tensor> sample_inputs) const = 0;
};

}  // namespace tapetum
