#include "compiler/rules/rules.h"

namespace tapetum::rules {

Value spell_sizes(const Value& value, const Surroundings& around) {
  const std::optional<Dims>& elements = value.info().elements;
  if (!elements || value.dtype() != DType::kInt64 || value.is(kSizes)) return {};
  const auto shape = to_shape(value.shape());
  return shape ? around.sizes.tensor(*elements, *shape) : Value();
}

}  // namespace tapetum::rules
