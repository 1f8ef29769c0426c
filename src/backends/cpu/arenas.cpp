#include "backends/cpu/arenas.h"

#include <algorithm>

namespace tapetum::cpu {

Arenas::~Arenas() {
  if (!is_large_) return;
  // They may have been sized for this program; the others make what they need again.
  const std::lock_guard lock(common_->mutex);
  common_->idle.clear();
}

std::unique_ptr<Buffer> Arenas::take(size_t bytes) {
  Shelf& shelf = shelf_for(bytes);
  const std::lock_guard lock(shelf.mutex);
  if (shelf.idle.empty()) return nullptr;
  std::ranges::sort(shelf.idle, {}, &Buffer::size);
  const auto fit =
      std::ranges::lower_bound(shelf.idle.begin(), shelf.idle.end() - 1, bytes, {}, &Buffer::size);
  std::unique_ptr<Buffer> arena = std::move(*fit);
  shelf.idle.erase(fit);
  return arena;
}

void Arenas::give_back(std::unique_ptr<Buffer> arena) {
  if (!arena) return;
  Shelf& shelf = shelf_for(arena->size());
  const std::lock_guard lock(shelf.mutex);
  shelf.idle.push_back(std::move(arena));
}

std::shared_ptr<Arenas::Shelf> Arenas::common_shelf() {
  static const auto shelf = std::make_shared<Shelf>();
  return shelf;
}

Arenas::Shelf& Arenas::shelf_for(size_t bytes) {
  // A click's is smaller, so it never takes the arena that an encoder is about to need.
  constexpr size_t kLarge = size_t{64} << 20;
  const std::lock_guard lock(own_.mutex);
  if (bytes >= kLarge) {
    is_large_ = true;
    own_.idle.clear();
  }
  return is_large_ ? *common_ : own_;
}

}  // namespace tapetum::cpu
