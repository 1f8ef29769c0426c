#pragma once

#include <memory>

#include "compiler/backend.h"

namespace tapetum::ort {

/// Hands graphs to ONNX Runtime's execution providers. The library is loaded on first need.
std::shared_ptr<const Backend> make_backend();

}  // namespace tapetum::ort
