#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/backend.h"

namespace tapetum {

/// Adds a back end for the rest of the process, in place of any of the same name. Sessions that
/// exist keep theirs.
void register_backend(std::shared_ptr<const Backend> backend);

/// Ends a model's warm-up, after its rehearsal; see Backend::warm_up.
void warm_up_devices(const Cancellation* cancellation);

struct BackendRoute {
  std::shared_ptr<const Backend> backend;
  Route route;
};

/// The routes that the options' device and provider name, usable or not, the best first. Either
/// word may be "all".
std::vector<BackendRoute> matching_routes(const SessionOptions& options);

/// The first of them that is usable. Throws InputError otherwise, saying what to install.
BackendRoute choose_route(const SessionOptions& options);

}  // namespace tapetum
