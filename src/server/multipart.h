#pragma once

#include <string_view>

#include "base/json.h"

namespace tapetum::server {

/// Turns multipart/form-data into the request that JSON would have been. `schema` says which
/// parts are files, which are text and which are JSON. A name such as `images.0.data` reaches
/// inside a field. Throws InputError, naming the part.
Json read_multipart(std::string_view content_type, std::string_view body, const Json& schema);

}  // namespace tapetum::server
