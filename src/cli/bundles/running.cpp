#include "cli/bundles/running.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <nlohmann/json.hpp>

#include "base/environment.h"
#include "base/files.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "hub/folders.h"

namespace tapetum::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kRecordVersion = 1;

fs::path state_folder() {
  return expand_home(environment("XDG_STATE_HOME").value_or("~/.local/state")) / "tapetum/servers";
}

fs::path record_of(const std::string& name) { return state_folder() / (name + ".json"); }

[[noreturn]] void refuse_state(const std::string& reason) {
  fail<Error>("cannot keep the server's record in {}: {}; XDG_STATE_HOME names another folder",
              quote(state_folder().native()), reason);
}

void make_state_folder() {
  std::error_code error;
  fs::create_directories(state_folder(), error);
  if (error) refuse_state(error.message());
}

[[noreturn]] void refuse_second(const std::string& name) {
  fail<Error>("{0} is already running; 'tapetum stop {0}' ends it", name);
}

/// 0 if nobody holds it, or nobody whom this process can see.
pid_t holder_of(const fs::path& record) {
  const Descriptor file(open(record.c_str(), O_RDONLY | O_CLOEXEC));
  struct flock lock = {.l_type = F_WRLCK};
  const bool held = file && fcntl(file.get(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
  return held ? std::max(lock.l_pid, 0) : 0;
}

std::vector<std::string> running_servers() {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(state_folder(), error), end; entry != end;
       entry.increment(error)) {
    const fs::path& path = entry->path();
    if (path.extension() == ".json" && holder_of(path) != 0) names.push_back(path.stem());
  }
  std::sort(names.begin(), names.end());
  return names;
}

/// A path is the same alias from any working folder.
std::string settled(const std::string& alias) {
  std::error_code missing;
  const fs::path path = fs::canonical(expand_home(alias), missing);
  return missing ? alias : path.native();
}

bool answers_to(const std::string& name, const std::string& alias) {
  try {
    const Json aliases = read_json_file(record_of(name)).value("aliases", Json::array());
    return std::count(aliases.begin(), aliases.end(), alias) > 0 ||
           std::count(aliases.begin(), aliases.end(), settled(alias)) > 0;
  } catch (const InputError&) {
    return false;  // It has the lock, and has yet to write.
  }
}

/// Whether it had to be killed.
bool end_server(const std::string& name, int seconds, const Cancellation* cancellation) {
  const pid_t process = holder_of(record_of(name));
  if (process == 0) return false;
  if (kill(process, SIGTERM) != 0 && errno != ESRCH) {
    fail<Error>("cannot stop {}: {}", name, system_reason(errno));
  }
  bool killed = false;
  for (const Stopwatch waited; holder_of(record_of(name)) == process; poll(nullptr, 0, 20)) {
    throw_if_cancelled(cancellation);
    if (!killed && waited.elapsed_ms() >= seconds * 1000.0) killed = kill(process, SIGKILL) == 0;
  }
  return killed;
}

}  // namespace

fs::path server_log(const std::string& name) {
  make_state_folder();
  return state_folder() / (name + ".log");
}

void refuse_if_running(const std::string& name) {
  if (holder_of(record_of(name)) != 0) refuse_second(name);
}

Descriptor enrol_server(const std::string& name, const std::vector<std::string>& aliases) {
  make_state_folder();
  const fs::path record = record_of(name);
  Descriptor file(open(record.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file) refuse_state(system_reason(errno));
  struct flock lock = {.l_type = F_WRLCK};
  if (fcntl(file.get(), F_SETLK, &lock) != 0) {
    if (errno == EAGAIN || errno == EACCES) refuse_second(name);
    refuse_state(system_reason(errno));
  }
  Json known = aliases;
  for (const std::string& alias : aliases) known.push_back(settled(alias));
  // Through this descriptor alone: closing any other would give the lock up.
  if (ftruncate(file.get(), 0) != 0) refuse_state(system_reason(errno));
  write_all(file, dump_json({{"version", kRecordVersion}, {"aliases", known}}) + '\n', record);
  return file;
}

Json stop_servers(const std::string& name, int seconds, const Cancellation* cancellation) {
  const std::vector<std::string> running = running_servers();
  const bool is_exact = std::count(running.begin(), running.end(), name) > 0;
  Json stopped = Json::array();
  for (const std::string& server : running) {
    if (is_exact ? server != name : !answers_to(server, name)) continue;
    stopped.push_back({{"name", server}, {"killed", end_server(server, seconds, cancellation)}});
  }
  if (!stopped.empty()) return stopped;
  fail<InputError>(
      "{}; {}", name.empty() ? "say which server to stop" : "no server is called " + quote(name),
      running.empty() ? "none is running" : "running now: " + printable(join(running)));
}

}  // namespace tapetum::cli
