#pragma once

#include <string>
#include <string_view>

#include "models/common/service.h"

/// Arrays as the Open Inference Protocol spells them. The readers throw InputError.
namespace tapetum::server {

/// Such as "FP32" or "BYTES".
std::string_view datatype_of(const ArraySpec& spec);
Shape shape_of(const Array& array);

/// `data` is flat or nested, and must hold what `shape` says.
Array array_from_json(const Json& data, const Shape& shape, const ArraySpec& spec);
Json array_to_json(const Array& array, const ArraySpec& spec);

/// Little-endian numbers, or strings that each follow their four-byte length.
Array array_from_bytes(std::string_view bytes, const Shape& shape, const ArraySpec& spec);
void append_bytes(const Array& array, std::string& bytes);

}  // namespace tapetum::server
