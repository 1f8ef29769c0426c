#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "media/mask.h"

/// Reading the fields of a COCO file, as its many writers spell them. Faults are InputErrors.
namespace tapetum::coco {

/// Null if `object` has no such key, or is no object.
const Json& field(const Json& object, const char* key);
/// `source` names the document.
const Json& list(const Json& document, const char* key, std::string_view source);

/// Tools write the same id as 7, 7.0 or "7".
std::string id_text(const Json& id);
/// `name` is the annotation's.
bool is_crowd(const Json& annotation, std::string_view source, std::string_view name);
/// Absent if the annotation has none. It may be empty or reversed.
std::optional<Box> bbox(const Json& annotation);

}  // namespace tapetum::coco
