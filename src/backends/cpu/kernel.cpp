#include "backends/cpu/kernel.h"

namespace tapetum::cpu {

std::string short_name(const Value& value) {
  const std::string_view name = value.node().operation.op->name;
  return std::string(name.substr(name.rfind('.') + 1));
}

std::string size_label(std::span<const int64_t> sizes) {
  std::string label;
  for (const int64_t size : sizes) label += (label.empty() ? "" : "x") + std::to_string(size);
  return label;
}

}  // namespace tapetum::cpu
