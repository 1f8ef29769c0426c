#include "server/label_studio/label_config.h"

#include <algorithm>
#include <map>
#include <vector>

#include "base/limits.h"
#include "base/text.h"
#include "server/message.h"

namespace tapetum::server::label_studio {
namespace {

/// By their names in lower case, since Label Studio ignores case.
using Attributes = std::map<std::string, std::string>;

void skip_past(std::string_view& text, std::string_view mark) {
  const size_t place = text.find(mark);
  text.remove_prefix(place == std::string_view::npos ? text.size() : place + mark.size());
}

/// Reads up to the tag's end.
Attributes read_attributes(std::string_view& xml) {
  Attributes attributes;
  while (true) {
    const size_t opening = std::min(xml.find_first_of("\"'>"), xml.size());
    const std::string_view before = xml.substr(0, opening);
    xml.remove_prefix(opening);
    if (xml.empty() || xml.front() == '>') return attributes;
    const size_t closing = std::min(xml.find(xml.front(), 1), xml.size() - 1);
    attributes[to_lower(trim(before.substr(0, before.find('='))))] = xml.substr(1, closing - 1);
    xml.remove_prefix(closing + 1);
  }
}

/// Label Studio has validated the XML, so finding the tags is enough.
std::vector<Attributes> find_tags(std::string_view xml, std::string_view wanted) {
  std::vector<Attributes> tags;
  for (skip_past(xml, "<"); !xml.empty(); skip_past(xml, "<")) {
    if (xml.starts_with("!--")) {
      skip_past(xml, "-->");
      continue;
    }
    const std::string name = to_lower(xml.substr(0, xml.find_first_of(" \t\r\n/>")));
    xml.remove_prefix(name.size());
    Attributes attributes = read_attributes(xml);
    if (name == wanted) tags.push_back(std::move(attributes));
  }
  return tags;
}

}  // namespace

BrushTool find_brush_tool(std::string_view xml) {
  if (xml.size() > kLongestLabelConfig)
    fail<InputError>("label_config is over {}", format_bytes(kLongestLabelConfig));
  if (std::vector<Attributes> brushes = find_tags(xml, "brushlabels"); !brushes.empty()) {
    for (Attributes& image : find_tags(xml, "image")) {
      if (image["name"] == brushes.front()["toname"] && image["value"].starts_with('$')) {
        return {brushes.front()["name"], image["name"], image["value"].substr(1)};
      }
    }
  }
  throw Refusal(400, "no_brush_labels",
                R"(label_config needs a <BrushLabels> whose toName is an <Image value="$...">)");
}

}  // namespace tapetum::server::label_studio
