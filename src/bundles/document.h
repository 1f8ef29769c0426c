#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace tapetum::bundles {

/// A value in a YAML or JSON file that knows its key and line, to name them when it is refused.
/// Whatever refuses throws InputError. A null counts as absent.
class Field {
 public:
  static Field read_yaml(const std::filesystem::path& file);
  static Field read_json(const std::filesystem::path& file);

  explicit operator bool() const;
  const Json& json() const;
  bool is_map() const;
  bool is_list() const;

  /// May be absent. Refuses this one unless it is a map, or absent too.
  Field operator[](const std::string& key) const;
  std::vector<std::string> keys() const;
  void allow_only(const std::vector<std::string>& known) const;
  /// None if it is absent.
  std::vector<Field> items() const;

  /// These refuse an absent value.
  std::string text() const;
  /// Text that is not empty, and has no line break or other control character.
  std::string line() const;
  std::string one_of(const std::vector<std::string>& choices) const;
  int integer(int least, int most) const;

  /// As in "tt-model.yaml:12: serve.port".
  std::string place() const;
  /// `problem` continues the sentence that place() begins.
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  struct Source;

  Field(std::shared_ptr<const Source> source, const Json* value, std::string path, int line);
  Field child(const Json* value, std::string path) const;

  std::shared_ptr<const Source> source_;
  /// Null if the key is not there.
  const Json* value_;
  std::string path_;
  /// Its own, or else that of the nearest value around it. 0 if there is none.
  int line_;
};

}  // namespace tapetum::bundles
