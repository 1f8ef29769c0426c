#pragma once

#include <string>

#include "base/cancellation.h"
#include "bundles/bundle.h"

namespace tapetum::bundles {

struct PushOptions {
  /// Empty means the manifest's.
  std::string repo;
  bool make_public = false;
  /// Also makes it public, and lists it in tt-model's catalogue.
  bool publish = false;
  const Cancellation* cancellation = nullptr;
};

/// Uploads the bundle as one commit, with the huggingface_hub package of python_program(). A new
/// repository is private unless the options say otherwise. Reports `repo`, `revision` and
/// `private`.
Json push(const Bundle& bundle, const PushOptions& options);

}  // namespace tapetum::bundles
