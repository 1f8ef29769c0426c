#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

/// Reading a request by the same JSON Schema that describes it to clients. All of these throw
/// InputError, naming the field.
namespace tapetum {

/// Holds the request's own members to `properties` (each one's `type`, `enum`, `minimum` and
/// `maximum`) and `required`, and refuses any others. What lies inside them is left to the caller.
/// Null counts as absent, and an absent member gets its `default`.
void settle_fields(Json& request, const Json& schema);

/// Whether a schema's `type` is `type`, or a list with it.
bool allows_type(const Json& schema, std::string_view type);

/// The bytes of a binary value, of base64 text, or of a `data:` URL.
std::string file_bytes(const Json& value, std::string_view field);

}  // namespace tapetum
