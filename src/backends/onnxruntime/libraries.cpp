#include "backends/onnxruntime/libraries.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <sstream>

#include "base/environment.h"

namespace tapetum::ort {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

std::mutex host_mutex;
std::optional<Paths> host_folders;

Paths listed_in(const char* variable) {
  Paths paths;
  std::istringstream list(environment(variable).value_or(""));
  for (std::string path; std::getline(list, path, ':');) {
    if (!path.empty()) paths.emplace_back(path);
  }
  return paths;
}

/// Sorted, and empty for what cannot be listed.
Paths entries_starting(const fs::path& folder, std::string_view prefix) {
  Paths found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (entry->path().filename().native().starts_with(prefix)) found.push_back(entry->path());
  }
  std::sort(found.begin(), found.end());
  return found;
}

/// Where pip would have put packages, for each Python that the shell knows.
Paths guess_package_folders() {
  Paths prefixes = listed_in("VIRTUAL_ENV");
  for (const fs::path& prefix : listed_in("CONDA_PREFIX")) prefixes.push_back(prefix);
  for (const fs::path& home : listed_in("HOME")) prefixes.push_back(home / ".local");
  for (const fs::path& programs : listed_in("PATH")) prefixes.push_back(programs / "..");
  Paths folders = listed_in("PYTHONPATH");
  for (const fs::path& prefix : prefixes) {
    for (const fs::path& python : entries_starting(prefix / "lib", "python3")) {
      folders.push_back(python / "site-packages");
      folders.push_back(python / "dist-packages");
    }
  }
  return folders;
}

Paths package_folders() {
  std::unique_lock lock(host_mutex);
  Paths folders = host_folders ? *host_folders : guess_package_folders();
  lock.unlock();
  // Code is never loaded from wherever the command happens to be run.
  std::erase_if(folders, [](const fs::path& folder) { return folder.is_relative(); });
  return folders;
}

void note_runtime(const fs::path& folder, Libraries& found) {
  const Paths files = entries_starting(folder, "libonnxruntime.so");
  if (found.runtime.empty() && !files.empty()) found.runtime = files.front();
}

/// The word is NAME in libonnxruntime_providers_NAME.so, or else the whole stem.
void note_plugin(const fs::path& file, Libraries& found) {
  std::string word = file.filename();
  word.resize(std::min(word.size(), word.find('.')));
  for (const std::string_view part : {"libonnxruntime_providers_", "_plugin"}) {
    if (const size_t at = word.find(part); at != std::string::npos) word.erase(at, part.size());
  }
  std::erase(word, '_');
  if (word != "shared") found.plugins.emplace(word, file);
}

void note_packages(const fs::path& folder, Libraries& found) {
  note_runtime(folder / "onnxruntime" / "capi", found);
  for (const fs::path& package : entries_starting(folder, "onnxruntime_")) {
    for (const fs::path& file : entries_starting(package, "libonnxruntime_providers_")) {
      note_plugin(file, found);
    }
  }
}

void note_place(const fs::path& place, Libraries& found) {
  std::error_code error;
  if (fs::is_directory(place, error)) {
    note_runtime(place, found);
    note_packages(place, found);
  } else if (!place.filename().native().starts_with("libonnxruntime.so")) {
    if (fs::exists(place, error)) note_plugin(place, found);
  } else if (found.runtime.empty()) {
    found.runtime = place;
  }
}

}  // namespace

Libraries find_libraries() {
  Libraries found;
  const Paths named = listed_in("TAPETUM_ONNXRUNTIME");
  for (const fs::path& place : named) note_place(fs::absolute(place), found);
  if (!named.empty()) return found;
  for (const fs::path& folder : package_folders()) note_packages(folder, found);
  return found;
}

void set_package_folders(std::vector<std::filesystem::path> folders) {
  const std::lock_guard lock(host_mutex);
  host_folders = std::move(folders);
}

}  // namespace tapetum::ort
