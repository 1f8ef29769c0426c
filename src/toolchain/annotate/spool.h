#pragma once

#include <filesystem>
#include <vector>

#include "base/descriptor.h"
#include "base/json.h"

namespace tapetum::annotate {

/// A list of JSON values in a nameless temporary file, so that each takes 8 bytes of memory.
/// Failures of that file are thrown as Error.
class Spool {
 public:
  Spool();

  size_t size() const { return starts_.size() - 1; }
  void add(const Json& value);
  /// Any thread may call it, while none adds.
  Json operator[](size_t index) const;

 private:
  std::string path_;
  Descriptor file_;
  /// And where the last value ends.
  std::vector<uint64_t> starts_ = {0};
};

}  // namespace tapetum::annotate
