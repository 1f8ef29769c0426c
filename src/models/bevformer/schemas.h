#pragma once

#include <string_view>

#include "base/json.h"

namespace tapetum::bevformer {

/// The JSON Schema of the "request", its parts ("image", "camera", "calibration", "stream" and
/// "ego") or the "reply".
const Json& schema_of(std::string_view name);

/// As settle_fields, for the part of a request that `where` names.
void settle_part(Json& part, const Json& schema, std::string_view where);

}  // namespace tapetum::bevformer
