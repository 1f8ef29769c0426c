#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace tapetum {

/// One object of a model's config.json. A key that is absent or null takes its default, and one of
/// the wrong type or out of range is a ModelError that names the file and the key.
class ModelConfig {
 public:
  /// Both ends are allowed.
  struct Range {
    int64_t least;
    int64_t most;
  };

  /// No file: every key takes its default.
  ModelConfig();
  static ModelConfig read(const std::filesystem::path& path);
  /// `source` names the text in messages.
  static ModelConfig parse(std::string_view text, const std::string& source);

  ModelConfig section(std::string_view key) const;
  bool flag(std::string_view key, bool fallback) const;
  std::string text(std::string_view key, std::string_view fallback) const;
  int64_t integer(std::string_view key, int64_t fallback, Range range) const;
  /// The side of a square, written as n or as [n, n].
  int64_t side(std::string_view key, int64_t fallback, Range range) const;
  std::vector<int64_t> integers(std::string_view key, std::vector<int64_t> fallback,
                                Range range) const;
  double number(std::string_view key, double fallback, Range range) const;
  std::vector<double> numbers(std::string_view key, std::vector<double> fallback,
                              Range range) const;

  /// Unless `holds`, throws a ModelError that says the key must `rule`, as in "be even".
  void require(bool holds, std::string_view key, std::string_view rule) const;

 private:
  ModelConfig(std::shared_ptr<const Json> object, std::string source, std::string prefix);

  const Json* find(std::string_view key) const;
  template <class Number>
  Number checked(const Json& value, std::string_view key, Range range) const;
  template <class Number>
  std::vector<Number> list(std::string_view key, std::vector<Number> fallback, Range range) const;

  std::shared_ptr<const Json> object_;
  std::string source_;
  std::string prefix_;
};

}  // namespace tapetum
