#include "bundles/document.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/number_text.h"
#include "base/text.h"

namespace tapetum::bundles {
namespace {

/// Added after the text, where only a quote that is never closed takes it in. The parser allows
/// that.
constexpr std::string_view kLastComment = "#<end of the file>";

using Lines = std::map<std::string, int>;

std::string path_to(const std::string& parent, const std::string& key) {
  return parent.empty() ? key : parent + '.' + key;
}

std::string path_to(const std::string& parent, size_t index) {
  return fmt::format("{}[{}]", parent, index);
}

/// Types what is not in quotes as tt-model's own reader would, so that both refuse alike.
Json plain_scalar(const std::string& text) {
  const std::string word = to_lower(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  if (const auto whole = parse_exactly<int64_t>(text)) return *whole;
  const auto real = parse_exactly<double>(text);
  return real && text.find('.') != std::string::npos ? Json(*real) : Json(text);
}

class Converter {
 public:
  Converter(const std::string& name, Lines& lines) : name_(name), lines_(lines) {}

  Json convert(const YAML::Node& node, const std::string& path, int depth) {
    text_ += node.IsScalar() ? node.Scalar().size() : 0;
    if (depth > kDeepestManifest || ++values_ > kMostManifestValues || text_ > kMostManifestText) {
      refuse(node,
             fmt::format("the file holds over {} values or {} of text, or nests over {} deep",
                         kMostManifestValues, format_bytes(kMostManifestText), kDeepestManifest));
    }
    if (node.IsScalar() && node.Scalar().find(kLastComment) != std::string::npos) {
      refuse(node, printable(path) + " opens a quote that is never closed");
    }
    if (node.IsScalar())
      return node.Tag() == "?" ? plain_scalar(node.Scalar()) : Json(node.Scalar());
    if (node.IsMap()) return convert_map(node, path, depth);
    if (!node.IsSequence()) return nullptr;
    Json list = Json::array();
    for (const YAML::Node& item : node) {
      const std::string inner = path_to(path, list.size());
      lines_[inner] = item.Mark().line + 1;
      list.push_back(convert(item, inner, depth + 1));
    }
    return list;
  }

 private:
  Json convert_map(const YAML::Node& node, const std::string& path, int depth) {
    Json inherited = Json::object();
    Json own = Json::object();
    for (const auto& entry : node) {
      if (!entry.first.IsScalar()) refuse(entry.first, "a key must be a word");
      const std::string& key = entry.first.Scalar();
      text_ += key.size();
      if (key == "<<" && entry.second.IsMap()) {
        inherited = convert(entry.second, path, depth + 1);
        continue;
      }
      const std::string inner = path_to(path, key);
      if (own.contains(key)) refuse(entry.first, printable(inner) + " is given twice");
      lines_[inner] = entry.first.Mark().line + 1;
      own[key] = convert(entry.second, inner, depth + 1);
    }
    inherited.update(own);
    return inherited;
  }

  [[noreturn]] void refuse(const YAML::Node& node, std::string_view problem) const {
    fail<InputError>("{}:{}: {}", name_, node.Mark().line + 1, problem);
  }

  const std::string& name_;
  Lines& lines_;
  size_t values_ = 0;
  size_t text_ = 0;
};

/// A file in an older encoding would otherwise reach the card with its letters lost.
void require_utf8(const std::string& text, const std::string& name) {
  int line = 1;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1, ++line) {
    end = std::min(text.find('\n', begin), text.size());
    if (!is_utf8(text.substr(begin, end - begin))) {
      fail<InputError>("{}:{}: this is not UTF-8; save the file in that encoding", name, line);
    }
  }
}

/// The parser would drop whatever follows the first, without a word.
void require_one_document(const std::string& text, const std::string& name) {
  std::istringstream lines(text);
  bool has_begun = false;
  int end = 0;
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (trim(line).empty() || trim(line).starts_with('#') || line.starts_with('%')) continue;
    const std::string word = line.substr(0, line.find_first_of(" \t"));
    if (word == "---" || word == "...") {
      if (has_begun && end == 0) end = number;
    } else if (end > 0) {
      fail<InputError>("{}:{}: this line ends the manifest, yet more follows", name, end);
    } else {
      has_begun = true;
    }
  }
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): the JSON library's destructor allocates.
struct Field::Source {
  std::string name;
  Json root;
  Lines lines;
};

Field::Field(std::shared_ptr<const Source> source, const Json* value, std::string path, int line)
    : source_(std::move(source)), value_(value), path_(std::move(path)), line_(line) {}

Field Field::read_yaml(const std::filesystem::path& file) {
  const auto source = std::make_shared<Source>();
  const std::string& name = source->name = printable(file.native());
  const std::string text =
      with_line_feeds(decode_text(read_file(file, kMostSettingsBytes), file.native()));
  require_utf8(text, name);
  try {
    const YAML::Node root = YAML::Load(fmt::format("{}\n{}\n", text, kLastComment));
    source->root = Converter(name, source->lines).convert(root, "", 0);
  } catch (const YAML::Exception& error) {
    fail<InputError>("{}:{}: this is not valid YAML: {}{}", name, error.mark.line + 1,
                     printable(error.msg), blame_pasting(text));
  }
  if (!source->root.is_object()) {
    const bool is_flattened = text.starts_with('#') && text.find(" schema:") < text.find('\n');
    fail<InputError>("{} holds no settings, such as the line schema: \"5.1\"{}", name,
                     is_flattened ? "; it has lost its line breaks, so it is all one comment" : "");
  }
  require_one_document(text, name);
  return {source, &source->root, "", 0};
}

Field Field::read_json(const std::filesystem::path& file) {
  const auto source = std::make_shared<Source>();
  source->name = printable(file.native());
  source->root = read_json_file(file, kMostManifestText);
  if (!source->root.is_object()) fail<InputError>("{} is not a JSON object", source->name);
  return {source, &source->root, "", 0};
}

Field::operator bool() const { return !json().is_null(); }

const Json& Field::json() const {
  static const Json kAbsent;
  return value_ != nullptr ? *value_ : kAbsent;
}

bool Field::is_map() const { return json().is_object(); }

bool Field::is_list() const { return json().is_array(); }

Field Field::child(const Json* value, std::string path) const {
  const auto own = source_->lines.find(path);
  return {source_, value, std::move(path), own == source_->lines.end() ? line_ : own->second};
}

Field Field::operator[](const std::string& key) const {
  if (*this && !is_map()) refuse("must be a map of keys to values");
  return child(json().contains(key) ? &json().at(key) : nullptr, path_to(path_, key));
}

std::vector<std::string> Field::keys() const {
  if (*this && !is_map()) refuse("must be a map of keys to values");
  std::vector<std::string> all;
  for (const auto& entry : json().items()) all.push_back(entry.key());
  return all;
}

void Field::allow_only(const std::vector<std::string>& known) const {
  for (const std::string& key : keys()) {
    if (std::count(known.begin(), known.end(), key) > 0) continue;
    (*this)[key].refuse("is not a known key; here they are " + join(known));
  }
}

std::vector<Field> Field::items() const {
  if (*this && !is_list()) refuse("must be a list");
  std::vector<Field> all;
  for (const Json& item : json()) all.push_back(child(&item, path_to(path_, all.size())));
  return all;
}

std::string Field::text() const {
  if (!*this) refuse("is missing");
  if (json().is_string()) return json().get<std::string>();
  refuse(is_list() ? "must be text, not a list" : "must be text; put it in quotes");
}

std::string Field::line() const {
  std::string value = text();
  if (value.empty()) refuse("is empty");
  const auto is_control = [](unsigned char letter) { return letter < ' '; };
  if (std::any_of(value.begin(), value.end(), is_control)) refuse("must be a single line");
  return value;
}

std::string Field::one_of(const std::vector<std::string>& choices) const {
  std::string value = text();
  if (std::count(choices.begin(), choices.end(), value) > 0) return value;
  refuse(fmt::format("must be {}, not {}", join(choices, " or "), quote(value)));
}

int Field::integer(int least, int most) const {
  if (json().is_number_integer() && json() >= least && json() <= most) return json().get<int>();
  refuse(fmt::format("must be a whole number from {} to {}", least, most));
}

std::string Field::place() const {
  const std::string number = line_ > 0 ? fmt::format(":{}", line_) : "";
  return fmt::format("{}{}: {}", source_->name, number, printable(path_));
}

void Field::refuse(std::string_view problem) const { fail<InputError>("{} {}", place(), problem); }

}  // namespace tapetum::bundles
