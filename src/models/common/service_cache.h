#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace tapetum {

/// Immutable values that outlast a request, such as embeddings, within a number of bytes. The
/// least recently used leave first. Safe to use from many threads.
class ServiceCache {
 public:
  /// Whoever keeps the value, and its name there. One owner keeps values of one type.
  using Key = std::pair<const void*, std::string>;

  struct Usage {
    uint64_t bytes = 0;
    uint64_t entries = 0;
    uint64_t hits = 0;
    uint64_t misses = 0;
  };

  explicit ServiceCache(uint64_t capacity) : capacity_(capacity) {}

  /// Null if it is not kept.
  template <class Value>
  std::shared_ptr<const Value> find(const Key& key) {
    return std::static_pointer_cast<const Value>(look_up(key, true));
  }

  /// The same, without counting a hit or a miss.
  template <class Value>
  std::shared_ptr<const Value> peek(const Key& key) {
    return std::static_pointer_cast<const Value>(look_up(key, false));
  }

  /// A value larger than the whole cache is not kept.
  void keep(const Key& key, std::shared_ptr<const void> value, uint64_t bytes);

  Usage usage() const;

 private:
  struct Entry {
    Key key;
    std::shared_ptr<const void> value;
    uint64_t bytes;
  };
  using Entries = std::list<Entry>;

  std::shared_ptr<const void> look_up(const Key& key, bool counted);
  void evict(Entries::iterator entry, Entries& evicted);

  uint64_t capacity_;
  mutable std::mutex mutex_;
  /// The most recently used first.
  Entries entries_;
  std::map<Key, Entries::iterator> places_;
  Usage usage_;
};

}  // namespace tapetum
