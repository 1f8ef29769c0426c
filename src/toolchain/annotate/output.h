#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "toolchain/annotate/journal.h"

namespace tapetum::annotate {

/// A file, or some entries of a folder, that a run replaces once it has finished. Until then the
/// new ones grow in a hidden place, whose name is fixed so that the next run clears it.
class Output {
 public:
  /// With no `entries`, it is a file.
  explicit Output(const std::filesystem::path& path, std::vector<std::string> entries = {});
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  /// Throws Error if finishing would lose anything but the journal's own, unchanged output.
  void check(const Journal& journal, bool overwrite) const;
  /// Whether it is there, as the journal's last run left it.
  bool is_known_to(const Journal& journal) const;
  /// Records it, as it now is, as the journal's own.
  void make_known_to(Journal& journal) const;
  void begin();

  /// Adds to the file, or to the folder's file of this name.
  void write(std::string_view bytes, const std::string& name = "");
  void link(const std::filesystem::path& target, const std::string& name);

  void finish(Journal& journal);

 private:
  std::vector<std::filesystem::path> replaced_paths() const;
  /// Changes with any file that would be replaced. Absent if there is none.
  std::optional<Journal::Key> fingerprint() const;
  std::filesystem::path staged(const std::string& name) const;

  std::filesystem::path path_;
  std::vector<std::string> entries_;
  std::filesystem::path stage_;
  Journal::Key key_;
  bool begun_ = false;
};

}  // namespace tapetum::annotate
