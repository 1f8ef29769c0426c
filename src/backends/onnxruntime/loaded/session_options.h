#pragma once

#include "backends/onnxruntime/engine.h"
#include "backends/onnxruntime/loaded/library.h"

namespace tapetum::ort {

/// Options that put a session on the setup's provider, whether it is built in or a plug-in.
/// Throws Missing if it is neither, and Error if it has no such device or refuses a setting.
Owned<OrtSessionOptions> session_options(const Setup& setup);

}  // namespace tapetum::ort
