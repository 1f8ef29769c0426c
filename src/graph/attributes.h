#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/tensor.h"

namespace tapetum {

using Ints = std::vector<int64_t>;
using Attribute = std::variant<int64_t, float, std::string, Ints, std::vector<float>, Tensor>;

/// An operator's named settings.
class Attributes {
 public:
  using Map = std::map<std::string, Attribute, std::less<>>;

  Attributes() = default;
  Attributes(std::initializer_list<Map::value_type> entries) : entries_(entries) {}

  bool has(std::string_view name) const { return entries_.contains(name); }

  /// Throws ModelError if it is absent or of another type.
  template <class T>
  const T& get(std::string_view name) const {
    const auto found = entries_.find(name);
    if (found == entries_.end()) fail<ModelError>("the attribute {} is missing", name);
    const T* value = std::get_if<T>(&found->second);
    if (value == nullptr) fail<ModelError>("the attribute {} has the wrong type", name);
    return *value;
  }

  template <class T>
  T get(std::string_view name, const std::type_identity_t<T>& fallback) const {
    return has(name) ? get<T>(name) : fallback;
  }

  Attributes with(const std::string& name, Attribute value) const {
    Attributes changed = *this;
    changed.entries_.insert_or_assign(name, std::move(value));
    return changed;
  }

  const Map& entries() const { return entries_; }
  /// Tensors are equal if their types, shapes and bytes are.
  bool operator==(const Attributes& other) const;

 private:
  Map entries_;
};

}  // namespace tapetum
