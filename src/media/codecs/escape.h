#pragma once

#include <array>
#include <csetjmp>
#include <new>
#include <string_view>

namespace tapetum {

/// The way out of libjpeg and libpng, whose error handlers must not return and, being called from
/// C, must not throw.
class Escape {
 public:
  /// False if leave() cut `calls` short. That skips destructors, so they may own nothing.
  template <class Calls>
  bool attempt(const Calls& calls) {
    if (setjmp(target_) != 0) return false;
    calls();
    return true;
  }

  [[noreturn]] void leave(std::string_view reason) {
    length_ = reason.copy(reason_.data(), reason_.size());
    std::longjmp(target_, 1);
  }

  /// For callbacks: runs `work`, and leaves if it finds no memory.
  template <class Work>
  void allocate(const Work& work) {
    bool done = true;
    try {
      work();
    } catch (const std::bad_alloc&) {
      done = false;
    }
    if (!done) leave("out of memory");
  }

  std::string_view reason() const { return {reason_.data(), length_}; }

 private:
  std::jmp_buf target_{};
  std::array<char, 200> reason_{};
  size_t length_ = 0;
};

}  // namespace tapetum
