#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/cancellation.h"

namespace tapetum {

/// Sleeps, but throws Cancelled soon after being asked to.
inline void pause_for(int milliseconds, const Cancellation* cancellation) {
  constexpr int kSlice = 20;
  for (int left = milliseconds; left > 0; left -= kSlice) {
    throw_if_cancelled(cancellation);
    std::this_thread::sleep_for(std::chrono::milliseconds(std::min(left, kSlice)));
  }
}

}  // namespace tapetum
