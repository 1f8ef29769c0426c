#pragma once

#include <deque>
#include <mutex>

#include "runtime/session.h"

namespace tapetum::sam3 {

/// A network of one input that is run only when something needs it, and whose results are kept
/// for the last few inputs.
class OnDemand {
 public:
  OnDemand(Session session, size_t capacity) : session_(std::move(session)), capacity_(capacity) {}

  const Session& session() const { return session_; }

  std::vector<Tensor> outputs_for(const Tensor& input, const RunOptions& options) const {
    std::unique_lock lock(mutex_);
    for (const auto& [earlier, outputs] : recent_) {
      if (earlier.is_same(input)) return outputs;
    }
    // Room is made first, so that the run can use the same memory.
    if (recent_.size() >= capacity_) recent_.pop_front();
    lock.unlock();
    std::vector<Tensor> outputs = session_.run({&input, 1}, options);
    lock.lock();
    if (recent_.size() >= capacity_) recent_.pop_front();
    recent_.emplace_back(input, outputs);
    return outputs;
  }

 private:
  Session session_;
  size_t capacity_;
  mutable std::mutex mutex_;
  /// Holding an input keeps its address from passing to another tensor.
  mutable std::deque<std::pair<Tensor, std::vector<Tensor>>> recent_;
};

}  // namespace tapetum::sam3
