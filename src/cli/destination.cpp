#include "cli/destination.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace tapetum::cli {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> split_at_stems(std::string_view text) {
  constexpr std::string_view kStem = "{stem}";
  std::vector<std::string> pieces;
  for (size_t at = text.find(kStem); at != std::string_view::npos; at = text.find(kStem)) {
    pieces.emplace_back(text.substr(0, at));
    text.remove_prefix(at + kStem.size());
  }
  pieces.emplace_back(text);
  return pieces;
}

bool names_folder(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::exists(status)) return fs::is_directory(status);
  // ".png" has no extension either, but is more likely what an empty variable left of a name.
  return !path.has_extension() && !path.filename().native().starts_with('.');
}

}  // namespace

Destination::Destination(const std::string& argument, std::string_view folder_extension,
                         std::span<const std::string> own_extensions)
    : pieces_(split_at_stems(argument)) {
  if (argument == "-") fail<InputError>("-o needs a file; for standard output, use --json");
  const bool is_folder = !is_pattern() && names_folder(argument);
  if (is_folder) pieces_ = {(fs::path(argument) / "").native(), std::string(folder_extension)};

  const std::string extension = to_lower(path_for("x").extension().native());
  if (extension == ".json") {
    kind_ = Kind::kJson;
  } else if (extension == ".jsonl") {
    kind_ = is_pattern() ? Kind::kJson : Kind::kJsonLines;
  } else if (extension == ".png" || extension == ".jpg" || extension == ".jpeg" ||
             extension == ".webp") {
    kind_ = Kind::kPicture;
  } else if (std::count(own_extensions.begin(), own_extensions.end(), extension) > 0) {
    kind_ = Kind::kOwn;
  } else {
    fail<InputError>("-o {} must end in {}{}.png, .jpg, .webp, .json or .jsonl, or be a folder",
                     quote(argument), join(own_extensions), own_extensions.empty() ? "" : ", ");
  }
}

fs::path Destination::path_for(const std::string& input) const {
  return join(pieces_, fs::path(input).stem().native());
}

void Destination::claim(std::span<const std::string> inputs, OutputGuard& guard) const {
  if (!is_pattern() && kind_ != Kind::kJsonLines && inputs.size() > 1) {
    fail<InputError>(
        "-o {} has room for one result, but there are {} inputs; give a folder, a pattern such as "
        "'out/{{stem}}.png' or a .jsonl file",
        quote(pieces_.front()), inputs.size());
  }
  for (const std::string& input : is_pattern() ? inputs : inputs.first(1)) {
    guard.claim(path_for(input), input, is_pattern());
  }
}

void Destination::write(const std::string& input, std::string_view bytes) {
  const fs::path path = path_for(input);
  if (kind_ == Kind::kJsonLines) {
    if (!lines_) lines_ = std::make_unique<AtomicFile>(path);
    lines_->write(bytes);
    return;
  }
  // If the folder cannot be made, writing the file says why.
  std::error_code ignored;
  if (is_pattern()) fs::create_directories(path.parent_path(), ignored);
  write_file_atomically(path, bytes);
}

void Destination::finish() {
  if (lines_) lines_->commit();
}

}  // namespace tapetum::cli
