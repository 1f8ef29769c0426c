#include "toolchain/annotate/output.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"

namespace tapetum::annotate {
namespace {

namespace fs = std::filesystem;

void expect_written(const fs::path& path, const std::error_code& error) {
  if (error) fail<Error>("cannot write {}: {}", quote(path.native()), error.message());
}

std::error_code last_system_error() { return {errno, std::generic_category()}; }

/// Visits `path` or, if that is a folder, the regular files under it. Links are not followed.
template <class Visit>
void visit_files(const fs::path& path, const Visit& visit) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  if (fs::is_regular_file(status)) visit(path);
  if (!fs::is_directory(status)) return;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    // Trainers and file browsers leave these wherever they have looked.
    if (entry.path().extension() == ".cache" || entry.path().filename() == ".DS_Store") continue;
    visit_files(entry.path(), visit);
  }
}

}  // namespace

Output::Output(const fs::path& path, std::vector<std::string> entries)
    : path_(fs::weakly_canonical(fs::absolute(path))),
      entries_(std::move(entries)),
      stage_(entries_.empty() ? path_.parent_path() / ("." + path_.filename().native() + ".partial")
                              : path_ / ".partial"),
      // By its last name only, so that it may be moved along with its journal.
      key_(Journal::key_of("output " +
                           (entries_.empty() ? path_.filename().native() : join(entries_)))) {}

Output::~Output() {
  std::error_code ignored;
  if (begun_) fs::remove_all(stage_, ignored);
}

std::vector<fs::path> Output::replaced_paths() const {
  if (entries_.empty()) return {path_};
  std::vector<fs::path> paths;
  paths.reserve(entries_.size());
  for (const std::string& entry : entries_) paths.push_back(path_ / entry);
  return paths;
}

std::optional<Journal::Key> Output::fingerprint() const {
  // A sum, since a folder lists its files in no fixed order.
  std::optional<Journal::Key> sum;
  for (const fs::path& path : replaced_paths()) {
    visit_files(path, [&](const fs::path& file) {
      const std::string name = file.native().substr(path_.native().size());
      sum = sum.value_or(0) + Journal::key_of(stamp_of(file) + name);
    });
  }
  return sum;
}

bool Output::is_known_to(const Journal& journal) const {
  const std::optional<Journal::Key> now = fingerprint();
  if (!now || !journal.contains(key_)) return false;
  const Json mark = journal.read(key_);
  return mark.value("replacing", false) || mark.value("fingerprint", Json()) == *now;
}

void Output::make_known_to(Journal& journal) const {
  journal.keep(key_, {{"fingerprint", fingerprint().value_or(0)}});
}

void Output::check(const Journal& journal, bool overwrite) const {
  const std::string name = quote(path_.native());
  std::error_code error;
  if (entries_.empty() && fs::exists(path_, error) && !fs::is_regular_file(path_, error)) {
    fail<InputError>("{} is not a regular file; name one", name);
  }
  if (std::count(entries_.begin(), entries_.end(), "images") > 0) {
    visit_files(path_ / "images", [](const fs::path& file) {
      fail<InputError>(
          "{} is not a link that annotate made, and is never replaced; choose another -o",
          quote(file.native()));
    });
  }
  if (overwrite || is_known_to(journal) || !fingerprint()) return;
  fail<Error>("{} {}; add --overwrite to replace it", name,
              journal.contains(key_) ? "has changed since annotate wrote it" : "already exists");
}

void Output::begin() {
  std::error_code error;
  fs::remove_all(stage_, error);
  expect_written(stage_, error);
  begun_ = true;
  // Making it now shows at once if it cannot be made.
  if (entries_.empty()) return write("");
  fs::create_directories(stage_, error);
  expect_written(path_, error);
}

fs::path Output::staged(const std::string& name) const {
  if (name.empty()) return stage_;
  std::error_code error;
  fs::create_directories((stage_ / name).parent_path(), error);
  expect_written(path_ / name, error);
  return stage_ / name;
}

void Output::write(std::string_view bytes, const std::string& name) {
  const fs::path shown = name.empty() ? path_ : path_ / name;
  Descriptor file(open(staged(name).c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!file) expect_written(shown, last_system_error());
  write_all(file, bytes, shown);
  if (close(file.release()) != 0) expect_written(shown, last_system_error());
}

void Output::link(const fs::path& target, const std::string& name) {
  std::error_code error;
  fs::create_symlink(fs::weakly_canonical(fs::absolute(target)), staged(name), error);
  expect_written(path_ / name, error);
}

void Output::finish(Journal& journal) {
  const Descriptor stage(open(stage_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!stage || fsync(stage.get()) != 0) expect_written(path_, last_system_error());
  // If the run dies from here on, the next must not take what it finds for someone's edits.
  journal.keep(key_, {{"replacing", true}});
  std::error_code error;
  if (entries_.empty()) fs::rename(stage_, path_, error);
  expect_written(path_, error);
  for (const std::string& entry : entries_) {
    fs::remove_all(path_ / entry, error);
    if (!error && fs::exists(stage_ / entry)) fs::rename(stage_ / entry, path_ / entry, error);
    expect_written(path_ / entry, error);
  }
  make_known_to(journal);
}

}  // namespace tapetum::annotate
