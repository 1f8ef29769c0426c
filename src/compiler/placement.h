#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "compiler/precision.h"

namespace tapetum {

/// What a session keeps for tools that look inside a model; see Session::record().
enum class Keep {
  kNothing,
  kGraphAndLastRun,
  /// The graph is not compiled, so the session costs little and cannot run.
  kOnlyGraph,
};

struct SessionOptions {
  /// Empty means TAPETUM_DEVICE, or else the provider's device, or else "cpu".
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
  /// The outputs that only go on to other runs, as embeddings and history do. They stay on the
  /// device, and can still be read like any tensor.
  std::vector<std::string> resident_outputs;
  /// For the back end to read, such as "device_id".
  std::map<std::string, std::string> device_options;
  /// A device that the caller opened. Only its back end knows the type.
  std::shared_ptr<void> opened_device;
};

/// What the options came to on this machine.
struct Placement {
  std::string device;
  std::string provider;
  Precision precision;
  /// The CPU's instruction set, or what the device's maker calls its architecture.
  std::string isa;
  int threads;
  /// Each new set of input shapes costs a compilation, so a model should pad to a few capacities.
  bool prefers_fixed_shapes = false;
};

}  // namespace tapetum
