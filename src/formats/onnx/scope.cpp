#include "formats/onnx/scope.h"

#include <algorithm>

#include "base/text.h"

namespace tapetum::onnx {

void Scope::define(std::string_view name, Value value) { add(name, {std::move(value)}); }

void Scope::define(const TensorProto& initialiser) { add(initialiser.name, {{}, &initialiser}); }

void Scope::add(std::string_view name, Entry entry) {
  if (!name.empty() && !entries_.emplace(name, std::move(entry)).second) {
    fail<ModelError>("the value {} is defined twice", quote(name));
  }
}

std::optional<Value> Scope::find(std::string_view name) {
  if (const auto found = entries_.find(name); found != entries_.end()) {
    Entry& entry = found->second;
    if (entry.unread != nullptr) {
      entry = {Value::constant(tensors_.read(*entry.unread), std::string(name))};
    }
    return entry.value;
  }
  if (outer_ == nullptr) return std::nullopt;
  std::optional<Value> value = outer_->find(name);
  return value && *value && captures_ != nullptr ? capture(name, *value) : value;
}

Value Scope::capture(std::string_view name, const Value& value) {
  if (value.is("Constant")) return value;
  if (value.tensor()) return Value::constant(value.tensor());
  auto& [outside, inside] = *captures_;
  const auto found = std::find(outside.begin(), outside.end(), value);
  if (found != outside.end()) return inside[found - outside.begin()];
  outside.push_back(value);
  return inside.emplace_back(Value::input(std::string(name), value.info()));
}

}  // namespace tapetum::onnx
