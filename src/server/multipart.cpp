#include "server/multipart.h"

#include <cstring>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "models/common/request_fields.h"
#include "server/message.h"

namespace tapetum::server {
namespace {

/// The value of `name` in a header such as `form-data; name="image"`.
std::optional<std::string> header_parameter(std::string_view header, std::string_view name) {
  size_t next = header.find(';');
  while (next != std::string_view::npos) {
    header.remove_prefix(next + 1);
    const size_t equals = header.find('=');
    if (equals == std::string_view::npos) break;
    const std::string key = to_lower(trim(header.substr(0, equals)));
    header = trim(header.substr(equals + 1));
    const bool quoted = header.starts_with('"');
    const size_t end = quoted ? header.find('"', 1) : header.find(';');
    if (key == name)
      return std::string(quoted ? header.substr(1, end - 1) : trim(header.substr(0, end)));
    next = header.find(';', end);
  }
  return std::nullopt;
}

std::string_view content_disposition(std::string_view head) {
  const size_t start = to_lower(head).find("\r\ncontent-disposition:");
  if (start == std::string::npos) return {};
  head.remove_prefix(start + 2);
  return head.substr(0, head.find("\r\n"));
}

/// Unlike string_view's own search, this takes linear time on any input.
size_t find_delimiter(std::string_view text, std::string_view delimiter) {
  const void* found = memmem(text.data(), text.size(), delimiter.data(), delimiter.size());
  if (found == nullptr) fail<InputError>("the multipart body ends before its last boundary");
  return static_cast<const char*>(found) - text.data();
}

/// A place in the request, and its schema if it has one.
struct Slot {
  Json* value;
  const Json* schema;
};

const Json* member_or_null(const Json* object, const std::string& key) {
  return object != nullptr && object->contains(key) ? &object->at(key) : nullptr;
}

Slot enter(Slot slot, const std::string& step, const std::string& name) {
  Json& value = *slot.value;
  const Json* items = member_or_null(slot.schema, "items");
  const Json* member = member_or_null(member_or_null(slot.schema, "properties"), step);
  if ((items == nullptr || member != nullptr) && (value.is_null() || value.is_object())) {
    return {&value[step], member};
  }
  if (items != nullptr && (value.is_null() || value.is_array())) {
    for (size_t i = 0; i <= std::min(value.size(), kMostFormParts); ++i) {
      if (step == std::to_string(i)) return {&value[i], items};
    }
  }
  fail<InputError>("the part {} does not fit those before it; number a list's parts from 0",
                   quote(name));
}

void add_part(std::string_view head, std::string_view content, Slot slot, BodyParser& parser) {
  const std::string_view disposition = content_disposition(head);
  const std::string name = header_parameter(disposition, "name").value_or("");
  if (name.empty() || name.size() > kLongestPartName) {
    fail<InputError>(
        "each multipart part needs a Content-Disposition with a field's name, of at most {} bytes",
        kLongestPartName);
  }
  for (size_t start = 0; start <= name.size();) {
    const size_t end = std::min(name.find('.', start), name.size());
    slot = enter(slot, name.substr(start, end - start), name);
    start = end + 1;
  }
  if (!slot.value->is_null()) fail<InputError>("the part {} is given twice", quote(name));

  const bool is_file = header_parameter(disposition, "filename").has_value();
  if (slot.schema == nullptr || (is_file && slot.schema->contains("contentEncoding"))) {
    *slot.value = Json::binary({content.begin(), content.end()});
  } else if (allows_type(*slot.schema, "string")) {
    *slot.value = content;
  } else {
    const std::string source = "the part " + quote(name);
    *slot.value = parser.parse(decode_text(content, source), source);
  }
}

}  // namespace

Json read_multipart(std::string_view content_type, std::string_view body, const Json& schema) {
  const std::string boundary = header_parameter(content_type, "boundary").value_or("");
  if (boundary.empty()) fail<InputError>("Content-Type is multipart, but names no boundary");
  const std::string delimiter = "\r\n--" + boundary;
  // The first needs no line before it.
  body.remove_prefix(body.starts_with(delimiter.substr(2))
                         ? delimiter.size() - 2
                         : find_delimiter(body, delimiter) + delimiter.size());
  Json request = Json::object();
  BodyParser parser;
  for (size_t count = 0; !body.starts_with("--"); ++count) {
    if (count == kMostFormParts) fail<InputError>("the body has over {} parts", kMostFormParts);
    const std::string_view part = body.substr(0, find_delimiter(body, delimiter));
    const size_t gap = part.substr(0, kLongestPartHead).find("\r\n\r\n");
    if (gap == std::string_view::npos) {
      fail<InputError>("multipart part {} has no blank line after its headers, which may take {}",
                       count + 1, format_bytes(kLongestPartHead));
    }
    add_part(part.substr(0, gap), part.substr(gap + 4), {&request, &schema}, parser);
    body.remove_prefix(part.size() + delimiter.size());
  }
  return request;
}

}  // namespace tapetum::server
