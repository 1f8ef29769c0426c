#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/storage.h"

namespace tapetum::cpu {

/// Memory for packed weights, handed out in order from large blocks. Layers then lie as they are
/// run, on huge pages, and reading ahead past one layer's weights fetches the next one's.
class WeightStore {
 public:
  /// Uninitialised, and aligned to a cache line.
  template <class T>
  T* allocate(int64_t count) {
    return reinterpret_cast<T*>(allocate_bytes(count * sizeof(T)));
  }

 private:
  std::byte* allocate_bytes(size_t size);

  std::vector<std::unique_ptr<Buffer>> blocks_;
  size_t used_ = 0;
  /// How much more may be handed out before asking again whether the process has room.
  size_t vouched_for_ = size_t{1} << 20;
};

}  // namespace tapetum::cpu
