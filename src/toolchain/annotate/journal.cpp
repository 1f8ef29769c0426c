#include "toolchain/annotate/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/number_text.h"
#include "base/text.h"
#include "hub/etag.h"

namespace tapetum::annotate {
namespace {

constexpr std::string_view kJournalOpening = R"({"format":"tapetum-annotate-journal",)";
constexpr size_t kKeyDigits = 16;
constexpr size_t kEntryPrefix = 2 * (kKeyDigits + 1);

Journal::Key leading_key(std::string_view text) {
  return parse_exactly<Journal::Key>(text.substr(0, kKeyDigits), 16).value_or(0);
}

std::string entry_prefix(Journal::Key key, std::string_view value) {
  return fmt::format("{:016x} {:016x} ", key, key ^ Journal::key_of(value));
}

std::string first_difference(const Json& before, const Json& now, const std::string& name) {
  if (before == now) return "";
  if (before.is_object() && now.is_object()) {
    for (const auto& member : now.items()) {
      std::string found =
          first_difference(before.value(member.key(), Json()), member.value(), member.key());
      if (!found.empty()) return found;
    }
    return "";
  }
  return fmt::format("{} was {} and is now {}", name, quote(dump_json(before)),
                     quote(dump_json(now)));
}

}  // namespace

std::string stamp_of(const std::filesystem::path& file) {
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) return "";
  return fmt::format("{} {}.{:09}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

Journal::Key Journal::key_of(std::string_view text) { return leading_key(sha256_of_text(text)); }

Journal::Journal(std::filesystem::path path)
    : path_(std::move(path)),
      file_(open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (!file_) {
    const int code = errno;
    fail<Error>("cannot write {}: {}", quote(path_.native()), system_reason(code));
  }
  // Some network file systems have no locks, and that should not stop the work.
  if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fail<Error>("another run is using {}; wait for it, or choose another -o",
                quote(path_.native()));
  }
  scan();
}

Journal::~Journal() {
  std::error_code error;
  if (std::filesystem::file_size(path_, error) == 0) std::filesystem::remove(path_, error);
}

void Journal::scan() {
  std::ifstream stream(path_, std::ios::binary);
  std::string line(kJournalOpening.size(), '\0');
  line.resize(stream.read(line.data(), line.size()).gcount());
  if (!std::filesystem::is_regular_file(path_) || !kJournalOpening.starts_with(line)) {
    fail<InputError>("{} is not a journal of annotate's; move it, or name another with --journal",
                     quote(path_.native()));
  }
  stream.clear();
  stream.seekg(0);
  while (std::getline(stream, line) && !stream.eof()) {
    if (end_ == 0) {
      heading_ = line;
    } else if (line.size() > kEntryPrefix) {
      const Key key = leading_key(line);
      if (line.starts_with(entry_prefix(key, std::string_view(line).substr(kEntryPrefix)))) {
        places_[key] = {end_ + kEntryPrefix, line.size() - kEntryPrefix};
      }
    }
    end_ += line.size() + 1;
  }
  if (stream.bad()) fail<Error>("cannot read {}", quote(path_.native()));
}

std::string Journal::objection_to(const Json& settings) const {
  const Json heading = Json::parse(heading_, nullptr, false);
  if (!heading.is_object() || !heading.contains("settings")) return "has a damaged first line";
  if (const Json version = heading.value("version", Json()); version != kVersion) {
    return fmt::format("has version {}, and this release reads {}", quote(dump_json(version)),
                       kVersion);
  }
  const std::string change =
      first_difference(heading["settings"], Json::parse(dump_json(settings)), "settings");
  return change.empty() ? "" : "holds labels that were made with other settings: " + change;
}

void Journal::adopt(const Json& settings, bool start_over) {
  const std::string objection = end_ == 0 ? "" : objection_to(settings);
  if (!objection.empty()) {
    if (!start_over) {
      fail<Error>("{} {}; add --overwrite to start again, or choose another -o",
                  quote(path_.native()), objection);
    }
    end_ = 0;
    places_.clear();
  }
  if (ftruncate(file_.get(), end_) != 0) {
    const int code = errno;
    fail<Error>("cannot write {}: {}", quote(path_.native()), system_reason(code));
  }
  if (end_ > 0) return;
  append(fmt::format(R"({}"version":{},"settings":{}}})", kJournalOpening, kVersion,
                     dump_json(settings)));
}

Json Journal::read(Key key) const {
  const auto [start, length] = places_.at(key);
  std::string text(length, '\0');
  if (pread(file_.get(), text.data(), length, start) != static_cast<ssize_t>(length)) {
    fail<Error>("cannot read {}", quote(path_.native()));
  }
  return parse_json(text, quote(path_.native()));
}

void Journal::keep(Key key, const Json& value) {
  const std::string text = dump_json(value);
  const Place place = {end_ + kEntryPrefix, text.size()};
  append(entry_prefix(key, text) + text);
  places_[key] = place;
}

void Journal::append(const std::string& line) {
  write_all(file_, line + '\n', path_);
  if (fdatasync(file_.get()) != 0) {
    const int code = errno;
    fail<Error>("cannot write {}: {}", quote(path_.native()), system_reason(code));
  }
  end_ += line.size() + 1;
}

}  // namespace tapetum::annotate
