#pragma once

#include <string>
#include <string_view>

namespace tapetum {

/// How a back end gets a node's result, from the least work to none that will do.
enum class Treatment { kFolded, kFused, kKernel, kReference, kUnknown, kUnsupported };

struct NodeTreatment {
  std::string op;
  std::string name;
  Treatment treatment;
  std::string_view reason;
};

}  // namespace tapetum
