#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "cli/output_guard.h"

namespace tapetum::cli {

/// One `-o`: a file, a folder or {stem} pattern with a file for each input, or a .jsonl file.
class Destination {
 public:
  /// A folder's files get `folder_extension`. Throws InputError for an unknown extension.
  /// `own_extensions`, such as ".pcd", are the command's own kinds of file.
  Destination(const std::string& argument, std::string_view folder_extension,
              std::span<const std::string> own_extensions = {});

  /// Otherwise it takes JSON, or one of the command's own kinds.
  bool takes_pictures() const { return kind_ == Kind::kPicture; }
  std::filesystem::path path_for(const std::string& input) const;

  /// Claims every file that these inputs will make. Throws InputError if there are several inputs
  /// and room for one.
  void claim(std::span<const std::string> inputs, OutputGuard& guard) const;

  /// Saves one input's result. A .jsonl file appears only on finish().
  void write(const std::string& input, std::string_view bytes);
  void finish();

 private:
  enum class Kind { kPicture, kJson, kJsonLines, kOwn };

  /// The text around each {stem}.
  std::vector<std::string> pieces_;
  Kind kind_;
  std::unique_ptr<AtomicFile> lines_;

  bool is_pattern() const { return pieces_.size() > 1; }
};

}  // namespace tapetum::cli
