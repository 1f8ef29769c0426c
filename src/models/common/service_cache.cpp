#include "models/common/service_cache.h"

namespace tapetum {

std::shared_ptr<const void> ServiceCache::look_up(const Key& key, bool counted) {
  const std::lock_guard lock(mutex_);
  const auto place = places_.find(key);
  if (counted) ++(place == places_.end() ? usage_.misses : usage_.hits);
  if (place == places_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, place->second);
  return place->second->value;
}

void ServiceCache::keep(const Key& key, std::shared_ptr<const void> value, uint64_t bytes) {
  // The list's and the map's nodes count too, or tiny values would have no bound.
  constexpr uint64_t kBookkeeping = 256;
  bytes += kBookkeeping + 2 * key.second.size();
  if (bytes > capacity_) return;
  // Declared first, so that its memory is freed after the lock is.
  Entries evicted;
  const std::lock_guard lock(mutex_);
  if (const auto place = places_.find(key); place != places_.end()) evict(place->second, evicted);
  while (usage_.bytes + bytes > capacity_) evict(std::prev(entries_.end()), evicted);
  entries_.push_front({key, std::move(value), bytes});
  places_.emplace(key, entries_.begin());
  usage_.bytes += bytes;
  ++usage_.entries;
}

void ServiceCache::evict(Entries::iterator entry, Entries& evicted) {
  usage_.bytes -= entry->bytes;
  --usage_.entries;
  places_.erase(entry->key);
  evicted.splice(evicted.end(), entries_, entry);
}

ServiceCache::Usage ServiceCache::usage() const {
  const std::lock_guard lock(mutex_);
  return usage_;
}

}  // namespace tapetum
