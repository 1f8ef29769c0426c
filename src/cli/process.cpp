#include "cli/process.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "cli/parser/command_line.h"

namespace tapetum::cli {
namespace {

/// Work that cannot be cancelled, such as waiting on a pipe, gets this long before it is cut off.
constexpr unsigned kGraceSeconds = 3;

Cancellation stop_request;
std::atomic<int> received_signal = 0;
/// A server finishes its requests and exits as usual. Only Ctrl-C, again, cuts it off.
std::atomic<bool> stop_is_expected = false;

/// Dying of the signal, unlike exiting, also stops a shell's loop.
void die_of_received_signal(int /*alarm*/ = 0) {
  std::signal(received_signal, SIG_DFL);
  std::raise(received_signal);
}

void request_stop(int number) {
  const bool again = received_signal.exchange(number) != 0;
  stop_request.request();
  if (again && stop_is_expected && number == SIGINT) die_of_received_signal();
  if (again || stop_is_expected) return;
  std::signal(SIGALRM, die_of_received_signal);
  alarm(kGraceSeconds);
}

void handle_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // One that the caller ignores, as nohup does, stays ignored.
    if (std::signal(number, SIG_IGN) != SIG_IGN) std::signal(number, request_stop);
  }
  // A closed pipe and a file-size limit become failed writes, which are reported and cleaned up.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

/// Otherwise the next file opened would take a closed stream's number, and receive its text.
void occupy_closed_streams() {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

int terminal_columns() {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

int run_process(const std::vector<std::string>& arguments) {
  occupy_closed_streams();
  handle_signals();
  const int code = run(arguments, {std::cout, std::cerr, terminal_columns(), &stop_request,
                                   [] { stop_is_expected = true; }});
  if (received_signal != 0 && !stop_is_expected) die_of_received_signal();
  return code;
}

}  // namespace tapetum::cli
