#include "backends/cpu/buffer_pool.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"

namespace tapetum::cpu {

std::shared_ptr<Buffer> BufferPool::take(size_t size) {
  // Sizes come in steps of an eighth, so that inputs whose sizes wander still find a buffer.
  size = round_up(size, std::max<size_t>(std::bit_floor(size) / 8, 1));
  std::unique_ptr<Buffer> buffer;
  {
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(idle_.begin(), idle_.end(),
                                    [&](const auto& idle) { return idle->size() == size; });
    if (found != idle_.end()) {
      buffer = std::move(*found);
      idle_.erase(found);
    }
  }
  if (!buffer) buffer = std::make_unique<Buffer>(size);
  return {buffer.release(), [lender = weak_from_this()](Buffer* returned) {
            std::unique_ptr<Buffer> owned(returned);
            if (const auto pool = lender.lock()) pool->give_back(std::move(owned));
          }};
}

void BufferPool::give_back(std::unique_ptr<Buffer> buffer) {
  const std::lock_guard lock(mutex_);
  idle_.push_front(std::move(buffer));
  if (idle_.size() > capacity_) idle_.pop_back();
}

}  // namespace tapetum::cpu
