#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace tapetum {

/// The numbers below a count, each at first in a set of its own.
class DisjointSets {
 public:
  explicit DisjointSets(size_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  /// The least number in the same set.
  size_t first_of(size_t item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }

  void join(size_t one, size_t other) {
    one = first_of(one);
    other = first_of(other);
    parents_[std::max(one, other)] = std::min(one, other);
  }

 private:
  std::vector<size_t> parents_;
};

}  // namespace tapetum
