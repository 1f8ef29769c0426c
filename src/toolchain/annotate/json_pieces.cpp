#include "toolchain/annotate/json_pieces.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"

namespace tapetum::annotate {
namespace {

/// Spells each piece out again for parse_json(), whose rules then hold here too.
class Splitter final : public nlohmann::json_sax<Json> {
 public:
  Splitter(std::string source, std::span<const std::string> lists,
           FunctionRef<void(const std::string&, Json)> take)
      : source_(std::move(source)), lists_(lists), take_(take) {}

  Json rest() const { return parse_json(rest_, source_); }

  bool null() override { return add_value("null"); }
  bool boolean(bool value) override { return add_value(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return add_value(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override {
    return add_value(std::to_string(value));
  }
  bool number_float(number_float_t /*value*/, const string_t& text) override {
    return add_value(text);
  }
  bool string(string_t& value) override { return add_value(dump_json(value)); }
  bool binary(binary_t& /*value*/) override { return false; }

  bool key(string_t& name) override {
    if (depth_ == 1) top_key_ = name;
    add(dump_json(name) + ':');
    return true;
  }

  bool start_object(size_t /*size*/) override {
    add("{");
    ++depth_;
    return true;
  }

  bool start_array(size_t /*size*/) override {
    add("[");
    if (++depth_ == 2) in_list_ = std::count(lists_.begin(), lists_.end(), top_key_) > 0;
    return true;
  }

  bool end_object() override { return close('}'); }
  bool end_array() override { return close(']'); }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::detail::exception& error) override {
    const std::string_view reason = error.what();
    fail<InputError>("{} is not valid JSON: {}", source_,
                     printable(reason.substr(reason.find("] ") + 2, 240)));
  }

 private:
  std::string& piece() { return in_list_ ? item_ : rest_; }

  void add(std::string_view token) {
    std::string& text = piece();
    if (!text.empty() && text.back() != '{' && text.back() != '[' && text.back() != ':') {
      text += ',';
    }
    text += token;
    if (text.size() <= kMostJsonBytes) return;
    fail<InputError>(
        "{} has over {} {}", source_, format_bytes(kMostJsonBytes),
        in_list_ ? "in one of its " + top_key_ : "besides its " + join(lists_, " and "));
  }

  bool add_value(std::string_view token) {
    add(token);
    return hand_over();
  }

  bool close(char bracket) {
    if (--depth_ == 1) in_list_ = false;
    piece() += bracket;
    return hand_over();
  }

  bool hand_over() {
    if (!in_list_ || depth_ != 2) return true;
    take_(top_key_, parse_json(item_, source_));
    item_.clear();
    return true;
  }

  std::string source_;
  std::span<const std::string> lists_;
  FunctionRef<void(const std::string&, Json)> take_;
  int64_t depth_ = 0;
  std::string top_key_;
  bool in_list_ = false;
  std::string item_;
  std::string rest_;
};

}  // namespace

Json read_json_in_pieces(const std::filesystem::path& file, std::span<const std::string> lists,
                         FunctionRef<void(const std::string& list, Json item)> take) {
  const std::string source = quote(file.native());
  std::ifstream on_disk(file, std::ios::binary);
  if (!on_disk) {
    const int code = errno;
    fail<InputError>("cannot read {}: {}", source, system_reason(code));
  }
  std::istringstream converted;
  const bool is_utf16 = on_disk.peek() >= 0xfe;
  if (is_utf16) converted.str(decode_text(read_file(file, kMostJsonBytes), source));
  Splitter splitter(source, lists, take);
  Json::sax_parse(is_utf16 ? static_cast<std::istream&>(converted) : on_disk, &splitter);
  return splitter.rest();
}

}  // namespace tapetum::annotate
