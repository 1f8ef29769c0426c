#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "base/storage.h"

namespace tapetum::cpu {

/// Lends buffers and keeps a few that come back, because fresh memory costs a page fault and a
/// clearing for every page. A buffer may outlive the pool. Must itself be held by a shared_ptr.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
 public:
  /// Keeps up to `capacity` idle buffers.
  explicit BufferPool(size_t capacity) : capacity_(capacity) {}

  std::shared_ptr<Buffer> take(size_t size);

 private:
  void give_back(std::unique_ptr<Buffer> buffer);

  size_t capacity_;
  std::mutex mutex_;
  /// The most recently used first.
  std::list<std::unique_ptr<Buffer>> idle_;
};

}  // namespace tapetum::cpu
