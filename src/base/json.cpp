#include "base/json.h"

#include <nlohmann/json.hpp>
#include <unordered_set>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"

namespace tapetum {
namespace {

/// Builds the document. The library's own builder would search an object for every key it adds.
class DocumentBuilder final : public nlohmann::json_sax<Json> {
 public:
  DocumentBuilder(std::string_view source, size_t most_entries)
      : source_(source), most_entries_(most_entries) {}

  Json take() { return std::move(root_); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(); }
  bool start_array(size_t /*size*/) override { return open(); }

  bool key(string_t& name) override {
    if (!open_.back().seen.insert(name).second) {
      fail<InputError>("{} has the key {} twice in one object; keep one", source_, quote(name));
    }
    open_.back().keys.push_back(std::move(name));
    return true;
  }

  bool end_object() override {
    Container done = close();
    Json::object_t object;
    object.reserve(done.keys.size());
    for (size_t i = 0; i < done.keys.size(); ++i) {
      object.emplace_back(std::move(done.keys[i]), std::move(done.values[i]));
    }
    return add(std::move(object));
  }

  bool end_array() override { return add(close().values); }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::detail::exception& error) override {
    constexpr size_t kLongest = 240;
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find("] ") + 2);  // The library's own error number.
    fail<InputError>("{} is not valid JSON: {}", source_, printable(reason.substr(0, kLongest)));
  }

 private:
  struct Container {
    std::vector<std::string> keys;
    std::unordered_set<std::string> seen;
    Json::array_t values;
  };

  bool add(Json value) {
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (open_.front().values.size() == most_entries_) {
      fail<InputError>("{} has more entries than the limit of {}", source_, most_entries_);
    } else {
      open_.back().values.push_back(std::move(value));
    }
    return true;
  }

  bool open() {
    if (open_.size() == kDeepestJson)
      fail<InputError>("{} nests over {} levels deep", source_, kDeepestJson);
    open_.emplace_back();
    return true;
  }

  Container close() {
    Container done = std::move(open_.back());
    open_.pop_back();
    return done;
  }

  std::string_view source_;
  size_t most_entries_;
  std::vector<Container> open_;
  Json root_;
};

}  // namespace

Json parse_json(std::string_view text, std::string_view source, size_t most_entries) {
  if (trim(text).empty()) fail<InputError>("{} is empty; expected JSON", source);
  // The parser would take a NUL for the end, and silently drop what follows.
  if (text.find('\0') != std::string_view::npos) {
    fail<InputError>("{} is not valid JSON: it holds NUL bytes; save it as UTF-8", source);
  }
  DocumentBuilder builder(source, most_entries);
  Json::sax_parse(text, &builder);
  return builder.take();
}

Json read_json_file(const std::filesystem::path& path, uint64_t limit, size_t most_entries) {
  const std::string source = quote(path.native());
  return parse_json(decode_text(read_file(path, limit), source), source, most_entries);
}

std::string dump_json(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

bool is_utf8(const std::string& text) { return parse_json(dump_json(text), "a text") == text; }

}  // namespace tapetum
