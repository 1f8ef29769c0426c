#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/descriptor.h"
#include "base/json.h"

namespace tapetum::annotate {

/// Changes when the file does: its size and its time. Journals' keys are made from it.
std::string stamp_of(const std::filesystem::path& file);

/// What a run has finished, in a file that only grows and that one run at a time may hold. After a
/// line of JSON with the version and the settings, each line is a key, a checksum and JSON. The
/// last whole line with a key counts, so a run may die in the middle of any.
class Journal {
 public:
  static constexpr int kVersion = 1;
  using Key = uint64_t;

  static Key key_of(std::string_view text);

  /// Opens or makes the file. Throws Error if another run holds it.
  explicit Journal(std::filesystem::path path);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  /// Removes the file if it is still empty.
  ~Journal();

  /// Keeps the entries if they were made with these settings. Otherwise throws Error, saying what
  /// differs, or with `start_over` drops them. Call it before keep().
  void adopt(const Json& settings, bool start_over);

  bool contains(Key key) const { return places_.contains(key); }
  Json read(Key key) const;
  /// It is on the disk when this returns.
  void keep(Key key, const Json& value);

 private:
  struct Place {
    uint64_t start;
    uint64_t length;
  };

  void scan();
  /// Empty if the entries may be kept.
  std::string objection_to(const Json& settings) const;
  void append(const std::string& line);

  std::filesystem::path path_;
  Descriptor file_;
  std::string heading_;
  /// Where the last whole line ends.
  uint64_t end_ = 0;
  std::unordered_map<Key, Place> places_;
};

}  // namespace tapetum::annotate
