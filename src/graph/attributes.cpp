#include "graph/attributes.h"

#include <algorithm>

namespace tapetum {
namespace {

bool same(const Tensor& left, const Tensor& right) {
  return left.dtype() == right.dtype() && left.shape() == right.shape() &&
         std::equal(left.bytes(), left.bytes() + left.byte_size(), right.bytes(),
                    right.bytes() + right.byte_size());
}

template <class T>
bool same(const T& left, const T& right) {
  return left == right;
}

bool same_entry(const Attributes::Map::value_type& left, const Attributes::Map::value_type& right) {
  return left.first == right.first && left.second.index() == right.second.index() &&
         std::visit([&]<class T>(const T& value) { return same(value, std::get<T>(right.second)); },
                    left.second);
}

}  // namespace

bool Attributes::operator==(const Attributes& other) const {
  return std::equal(entries_.begin(), entries_.end(), other.entries_.begin(), other.entries_.end(),
                    same_entry);
}

}  // namespace tapetum
