#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"

namespace tapetum::pytorch {

/// A Python object as a pickle describes it. Calls are recorded, and never made.
struct Object {
  enum class Kind {
    /// None, a float, a large integer: whatever says nothing about a tensor.
    kOther,
    kInteger,
    kText,
    /// A tuple, list or set.
    kSequence,
    /// `items` are keys and values by turns.
    kDict,
    /// `text` is as in "torch.FloatStorage".
    kGlobal,
    /// `text` is what was called and `items` its arguments. Dictionaries are not among these.
    kCall,
    /// `items` identify something that is stored outside the pickle.
    kPersistent,
  };

  Kind kind = Kind::kOther;
  int64_t integer = 0;
  std::string text;
  std::vector<const Object*> items;
};

/// A pickle of protocol 2 to 5. Its objects may refer to each other in circles.
class Pickle {
 public:
  /// Throws ModelError if it is damaged, or names a global that `is_known` declines.
  Pickle(std::string_view bytes, FunctionRef<bool(std::string_view name)> is_known);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const Object& root() const { return *root_; }

 private:
  std::deque<Object> objects_;
  const Object* root_;
};

}  // namespace tapetum::pytorch
