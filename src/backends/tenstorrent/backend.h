#pragma once

#include <memory>

#include "compiler/backend.h"

namespace tapetum::tenstorrent {

class Driver;

/// Without a driver it can only explain, and points to the Python package for the rest.
std::shared_ptr<const Backend> make_backend(std::shared_ptr<const Driver> driver = nullptr);

}  // namespace tapetum::tenstorrent
