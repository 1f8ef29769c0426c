#pragma once

#include <string>

namespace tapetum {

/// How a back end gets a node's result, from the least work to none that will do. kDevice is for an
/// accelerator or another runtime, and kHost for what such a back end declines and leaves to the
/// CPU.
enum class Treatment {
  kFolded,
  kFused,
  kKernel,
  kDevice,
  kReference,
  kHost,
  kUnknown,
  kUnsupported
};

struct NodeTreatment {
  std::string op;
  std::string name;
  Treatment treatment;
  std::string reason;
};

}  // namespace tapetum
