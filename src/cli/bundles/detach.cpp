#include "cli/bundles/detach.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/bundles/running.h"

namespace tapetum::cli {
namespace {

/// What can be read now.
std::string read_some(const Descriptor& file) {
  std::array<char, 4096> block{};
  const ssize_t count = read(file.get(), block.data(), block.size());
  return {block.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
}

/// Shows each whole line that has been added to a file.
class Follower {
 public:
  explicit Follower(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {}

  void show(Console& console) {
    for (std::string more; !(more = read_some(file_)).empty();) pending_ += more;
    for (size_t end = 0; (end = pending_.find('\n')) != std::string::npos;
         pending_.erase(0, end + 1)) {
      console.log(pending_.substr(0, end));
    }
  }

 private:
  Descriptor file_;
  std::string pending_;
};

}  // namespace

Detachment::Detachment(std::string name) : name_(std::move(name)), log_(server_log(name_)) {
  refuse_if_running(name_);  // Before its log is lost.
  const Descriptor log(
      open(log_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600));
  std::array<int, 2> ends{};
  if (!log || pipe2(ends.data(), O_CLOEXEC) != 0) {
    fail<Error>("cannot write {}: {}", quote(log_), system_reason(errno));
  }
  Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  child_ = fork();
  if (child_ < 0) fail<Error>("cannot start the server: {}", system_reason(errno));
  pipe_ = std::move(is_server() ? writing : reading);
  if (!is_server()) return;
  setsid();
  dup2(Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)).get(), STDIN_FILENO);
  dup2(log.get(), STDOUT_FILENO);
  dup2(log.get(), STDERR_FILENO);
}

void Detachment::announce(const std::string& url) {
  // If nobody waits for it any more, the server goes on all the same.
  std::ignore = write(pipe_.get(), url.data(), url.size());
  pipe_ = Descriptor();
}

ExitCode Detachment::await(Console& console, bool json) {
  Follower log(log_);
  const Cancellation* cancellation = console.cancellation();
  for (pollfd watched = {pipe_.get(), POLLIN, 0}; poll(&watched, 1, 50) <= 0; log.show(console)) {
    if (cancellation == nullptr || !cancellation->requested()) continue;
    kill(child_, SIGTERM);
    throw Cancelled();
  }
  const std::string url = read_some(pipe_);
  int status = 0;
  if (url.empty()) waitpid(child_, &status, 0);
  log.show(console);
  if (url.empty() && WIFEXITED(status) && WEXITSTATUS(status) != 0) {
    return static_cast<ExitCode>(WEXITSTATUS(status));
  }
  if (url.empty()) fail<Error>("the server ended before it was ready; its log is {}", quote(log_));
  console.print(json ? dump_json({{"name", name_}, {"url", url}, {"pid", child_}, {"log", log_}}) +
                           '\n'
                     : fmt::format("{0} is serving at {1}\n  log:  {2}\n  stop: tapetum stop {0}\n",
                                   name_, url, printable(log_)));
  return kDone;
}

}  // namespace tapetum::cli
