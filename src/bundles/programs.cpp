#include "bundles/programs.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/descriptor.h"
#include "base/environment.h"
#include "base/stopwatch.h"
#include "base/text.h"

namespace tapetum::bundles {
namespace {

constexpr size_t kKeptOutput = 64 << 10;
constexpr int kPollMs = 20;
constexpr double kTidyingMs = 1500;

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const Variables& variables) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!variables.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  return entries;
}

/// Returns an errno value. The child leads a session, so it cannot wait on the terminal, and it can
/// be ended with all that it started.
int spawn(pid_t& child, const std::vector<std::string>& words, const Variables& variables,
          const Descriptor& output) {
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&streams, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&streams, output.get(), STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t every;
  sigfillset(&every);
  posix_spawnattr_setsigdefault(&attributes, &every);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
  const int error =
      posix_spawnp(&child, words.front().c_str(), &streams, &attributes, pointers_to(words).data(),
                   pointers_to(environment_with(variables)).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);
  return error;
}

/// Whether anything came within `wait_ms`.
bool collect(const Descriptor& pipe, std::string& output, int wait_ms) {
  pollfd watched = {pipe.get(), POLLIN, 0};
  if (poll(&watched, 1, wait_ms) <= 0) return false;
  std::array<char, 4096> block{};
  const ssize_t count = read(pipe.get(), block.data(), block.size());
  if (count > 0) output.append(block.data(), count);
  if (output.size() > 2 * kKeptOutput) output.erase(0, kKeptOutput);
  return count > 0;
}

void end_session(pid_t leader) {
  kill(-leader, SIGTERM);
  const Stopwatch waited;
  while (waitpid(leader, nullptr, WNOHANG) == 0) {
    if (waited.elapsed_ms() > kTidyingMs) kill(-leader, SIGKILL);
    poll(nullptr, 0, kPollMs);
  }
}

}  // namespace

std::string Outcome::last_lines(int count) const {
  std::vector<std::string> lines;
  for (std::string_view rest = trim(output); !rest.empty() && count > 0; --count) {
    const size_t start = rest.rfind('\n') + 1;
    lines.insert(lines.begin(), printable(trim(rest.substr(start))));
    rest = trim(rest.substr(0, start));
  }
  return lines.empty() ? "it printed nothing" : join(lines, "\n  ");
}

Outcome run_program(const std::vector<std::string>& words, const Cancellation* cancellation,
                    const Variables& variables) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {false, system_reason(errno)};
  // Our own writing end stays open, so that poll() waits after the child has closed its own.
  const Descriptor from_child(ends[0]);
  const Descriptor to_us(ends[1]);
  pid_t child = 0;
  if (const int error = spawn(child, words, variables, to_us); error != 0) {
    return {false, fmt::format("cannot run {}: {}", words.front(), system_reason(error))};
  }
  Outcome outcome;
  int status = -1;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (cancellation != nullptr && cancellation->requested()) {
      end_session(child);
      throw Cancelled();
    }
    collect(from_child, outcome.output, kPollMs);
  }
  while (collect(from_child, outcome.output, 0)) throw_if_cancelled(cancellation);
  outcome.succeeded = status == 0;
  return outcome;
}

std::string python_program() { return environment("TAPETUM_PYTHON").value_or("python3"); }

}  // namespace tapetum::bundles
