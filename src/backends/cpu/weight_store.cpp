#include "backends/cpu/weight_store.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/memory.h"

namespace tapetum::cpu {

std::byte* WeightStore::allocate_bytes(size_t size) {
  // Blocks grow, so that a small graph stays small. Pages never touched cost nothing.
  constexpr size_t kFirstBlock = size_t{512} << 10;
  constexpr size_t kLargestBlock = size_t{256} << 20;
  size = round_up(size, Buffer::kAlignment);
  if (size > vouched_for_) {
    constexpr size_t kStep = size_t{8} << 20;
    vouched_for_ = std::max(size, kStep);
    if (const auto shortage = memory_shortage(vouched_for_))
      fail<ModelError>("there is not enough memory to load the model: {}", *shortage);
  }
  vouched_for_ -= size;
  if (blocks_.empty() || used_ + size > blocks_.back()->size()) {
    const size_t usual =
        blocks_.empty() ? kFirstBlock : std::min(blocks_.back()->size() * 8, kLargestBlock);
    blocks_.push_back(std::make_unique<Buffer>(std::max(size, usual)));
    used_ = 0;
  }
  used_ += size;
  return blocks_.back()->data() + (used_ - size);
}

}  // namespace tapetum::cpu
