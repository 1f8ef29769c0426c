#pragma once

#include <atomic>

#include "base/error.h"

namespace tapetum {

/// Asks long work to stop. request() may be called from any thread or from a signal handler.
class Cancellation {
 public:
  void request() { requested_.store(true, std::memory_order_relaxed); }
  bool requested() const { return requested_.load(std::memory_order_relaxed); }

 private:
  std::atomic<bool> requested_ = false;
};

inline void throw_if_cancelled(const Cancellation* cancellation) {
  if (cancellation != nullptr && cancellation->requested()) throw Cancelled();
}

}  // namespace tapetum
