#pragma once

#include <iosfwd>
#include <string>
#include <string_view>

#include "base/observer.h"
#include "base/stopwatch.h"

namespace tapetum::cli {

/// The command's surroundings. Tests supply their own.
struct Streams {
  std::ostream& out;
  std::ostream& err;
  /// The width of the terminal behind `err`; 0 if there is none.
  int terminal_columns = 0;
  const Cancellation* cancellation = nullptr;
  /// Tells the process that `cancellation` is from now on this command's normal way to end, and
  /// may take a while. May be absent.
  void (*expect_stop)() = nullptr;
};

/// Results go to standard output; progress, warnings and errors to standard error.
class Console {
 public:
  explicit Console(const Streams& streams);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { clear_passing_line(); }

  /// Hides progress and warnings.
  void set_quiet() { quiet_ = true; }
  void disable_colour() { colour_ = false; }
  /// For a process whose streams now lead to a file.
  void leave_terminal() { terminal_ = colour_ = false; }
  bool quiet() const { return quiet_; }
  const Cancellation* cancellation() const { return streams_.cancellation; }
  void expect_stop() const {
    if (streams_.expect_stop != nullptr) streams_.expect_stop();
  }

  /// Throws Error if standard output does not take it all.
  void print(std::string_view text);
  /// Says what is taking time, but only at a terminal.
  void status(std::string_view message);
  void progress(std::string_view what, uint64_t done, uint64_t total);
  /// A bar for work that comes in items, with words after the count.
  void tally(uint64_t done, uint64_t total, std::string_view remark);
  void warn(std::string_view message);
  void error(std::string_view message);
  /// A line of a server's log.
  void log(std::string_view line);

  /// Reports to this console, which must outlive it.
  Observer observer();

 private:
  void complain(std::string_view label, int colour, std::string_view message);
  void show_passing_line(std::string_view line);
  void clear_passing_line();

  Streams streams_;
  bool terminal_;
  bool colour_;
  bool quiet_ = false;
  bool has_passing_line_ = false;
  std::string download_;
  Stopwatch since_progress_;
};

}  // namespace tapetum::cli
