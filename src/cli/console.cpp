#include "cli/console.h"

#include <algorithm>
#include <cerrno>
#include <ostream>

#include "base/environment.h"
#include "base/text.h"

namespace tapetum::cli {
namespace {

constexpr int kRed = 31;
constexpr int kYellow = 33;
constexpr double kRedrawMs = 100;
/// A log keeps every line, so it gets few.
constexpr double kLogMs = 10'000;
constexpr int kBarLength = 24;

std::string bar_of(double share) {
  return fmt::format("[{:<{}}] ", std::string(static_cast<size_t>(share * kBarLength), '='),
                     kBarLength);
}

std::string describe_progress(uint64_t done, uint64_t total, bool with_bar) {
  if (total == 0) return format_bytes(done);
  const double share = std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
  const std::string amount =
      fmt::format("{:3}% of {}", static_cast<int>(share * 100), format_bytes(total));
  return with_bar ? bar_of(share) + amount : amount;
}

/// At most `length` bytes, without splitting a character.
std::string_view shortened(std::string_view text, size_t length) {
  while (length > 0 && length < text.size() && (text[length] & 0xc0) == 0x80) --length;
  return text.substr(0, length);
}

}  // namespace

Console::Console(const Streams& streams)
    : streams_(streams),
      terminal_(streams.terminal_columns > 0 && environment("TERM") != "dumb"),
      colour_(terminal_ && !environment("NO_COLOR")) {}

void Console::print(std::string_view text) {
  clear_passing_line();
  errno = 0;
  if (streams_.out << text << std::flush) return;
  const int code = errno;
  throw_if_cancelled(streams_.cancellation);
  fail<Error>("cannot write to standard output: {}", system_reason(code != 0 ? code : EIO));
}

void Console::status(std::string_view message) {
  if (terminal_ && !quiet_) show_passing_line(message);
}

void Console::progress(std::string_view what, uint64_t done, uint64_t total) {
  const bool finished = done == total;
  const bool due = since_progress_.elapsed_ms() >= (terminal_ ? kRedrawMs : kLogMs);
  if (quiet_ || !(finished || due || what != download_)) return;
  since_progress_ = {};
  download_ = what;
  const std::string line =
      fmt::format("{} {}", describe_progress(done, total, terminal_), printable(what));
  if (terminal_ && !finished) {
    show_passing_line(line);
    return;
  }
  clear_passing_line();
  streams_.err << (terminal_ ? "" : "Downloading ") << line << '\n' << std::flush;
}

void Console::tally(uint64_t done, uint64_t total, std::string_view remark) {
  if (quiet_ || (!terminal_ && since_progress_.elapsed_ms() < kLogMs)) return;
  since_progress_ = {};
  const std::string line = fmt::format("{}/{} {}", done, total, remark);
  if (terminal_) {
    show_passing_line(bar_of(static_cast<double>(done) / std::max<double>(total, 1)) + line);
  } else {
    log(line);
  }
}

void Console::warn(std::string_view message) {
  if (!quiet_) complain("warning", kYellow, message);
}

void Console::error(std::string_view message) { complain("error", kRed, message); }

void Console::log(std::string_view line) {
  clear_passing_line();
  // A disk that was full once must not silence the rest.
  streams_.err.clear();
  streams_.err << fmt::format("{}\n", line) << std::flush;
}

Observer Console::observer() {
  return {
      [this](std::string_view what, uint64_t done, uint64_t total) { progress(what, done, total); },
      [this](const std::string& message) { warn(message); }, streams_.cancellation};
}

void Console::complain(std::string_view label, int colour, std::string_view message) {
  clear_passing_line();
  streams_.err << (colour_ ? fmt::format("\033[1;{}m{}:\033[0m {}\n", colour, label, message)
                           : fmt::format("{}: {}\n", label, message))
               << std::flush;
}

void Console::show_passing_line(std::string_view line) {
  // A line that wrapped could not be drawn over.
  streams_.err << fmt::format("\r{}\033[K", shortened(line, streams_.terminal_columns - 1))
               << std::flush;
  has_passing_line_ = true;
}

void Console::clear_passing_line() {
  if (std::exchange(has_passing_line_, false)) streams_.err << "\r\033[K" << std::flush;
}

}  // namespace tapetum::cli
