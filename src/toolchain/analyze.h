#pragma once

#include "base/json.h"
#include "models/common/model.h"

namespace tapetum {

/// Counts the operators of a model or a lone graph, maps them to its modules, and gives the verdict
/// of each back end that `options.session` names; its device and provider may be "all". Nothing is
/// run. docs/toolchain.md lists the keys. A missing back end or an unsupported graph is a result;
/// only a model that cannot be read throws ModelError.
Json analyze(ModelOptions options);

/// Whether every back end in that report can run the model.
bool is_fully_supported(const Json& report);

}  // namespace tapetum
