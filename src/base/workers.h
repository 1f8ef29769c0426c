#pragma once

#include <cstdint>

#include "base/cancellation.h"
#include "base/function_ref.h"
#include "base/limits.h"

namespace tapetum {

/// A share of the process's one thread pool. Cheap to copy, and safe to use from many threads.
class Workers {
 public:
  /// 0 threads means one for each available CPU. Throws InputError if out of range.
  explicit Workers(int threads = 0);

  int threads() const { return threads_; }

  /// The same share, which stops between tasks once `cancellation` is requested.
  Workers cancelled_by(const Cancellation* cancellation) const;
  /// The same share, for which the pool's threads leave other work between tasks.
  Workers urgent() const;

  /// Calls `body(task, seat)` for each task below `count` and returns when all are done. Calls
  /// that overlap have different seats, all below threads(), so a seat can index scratch memory.
  /// The first exception stops the remaining tasks and is rethrown.
  void for_each(int64_t count, FunctionRef<void(int64_t task, int seat)> body) const;

  /// Calls `body(begin, end)` on ranges of `grain` items that together cover `count`.
  void for_ranges(int64_t count, int64_t grain,
                  FunctionRef<void(int64_t begin, int64_t end)> body) const;

 private:
  int threads_;
  bool urgent_ = false;
  const Cancellation* cancellation_ = nullptr;
};

}  // namespace tapetum
