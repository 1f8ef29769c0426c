#pragma once

#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/function_ref.h"
#include "base/tensor.h"

namespace tapetum::fuzz {

using Strings = std::vector<std::string>;
using Random = std::minstd_rand;

/// One parser, as libFuzzer and the replay both call it.
struct Target {
  /// That of its file in targets/, and of its folder in kept/.
  std::string name;
  /// False if the parser refuses the bytes as it should. Any exception is a fault.
  bool (*read)(std::string_view bytes);
  /// Sound inputs.
  Strings (*seeds)();
  /// For libFuzzer's dictionary.
  Strings words;
  /// Makes a change that keeps the framing whole, where changing bytes seldom would.
  std::string (*mutate)(std::string_view bytes, Random& random) = nullptr;
};

/// Those that are linked into this program.
std::vector<Target>& targets();

struct Registration {
  explicit Registration(Target target) { targets().push_back(std::move(target)); }
};

/// Throws std::logic_error, which no target takes for a refusal.
void expect(bool holds, std::string_view promise);
void expect_printable(std::string_view message);

/// Whether `read` returns, or else throws the kind of error that its parser promises.
template <class Kind>
bool accepts(FunctionRef<void()> read) {
  try {
    read();
    return true;
  } catch (const Kind& refusal) {
    expect_printable(refusal.what());
    return false;
  }
}

/// Reads every element as its own type, for the sanitizers to see.
void touch(const Tensor& tensor);

/// The path of a file in memory that holds `bytes` until the next call.
std::string file_with(std::string_view bytes);
/// What `write` leaves at the path that it is given.
std::string written_by(FunctionRef<void(const std::string& path)> write);

/// The parts of `text` between its spaces.
Strings words_in(std::string_view text);

}  // namespace tapetum::fuzz
