#include "graph/helpers.h"

#include <numeric>

#include "base/text.h"
#include "graph/evaluate.h"

namespace tapetum::test {

Value floats(const Shape& shape, const std::vector<float>& values) {
  return Value::constant(Tensor::from(shape, values));
}

Value counting(const Shape& shape) {
  std::vector<float> values(element_count(shape));
  std::iota(values.begin(), values.end(), 0.0F);
  return floats(shape, values);
}

Value zeros(const Shape& shape) { return Value::constant(Tensor::zeros(DType::kFloat32, shape)); }

Value input(const Dims& shape, DType dtype) { return Value::input("x", dtype, shape); }

Value make_outputs(int count, std::string_view op, std::vector<Value> inputs,
                   Attributes attributes) {
  return make_node({find_operator(op), std::move(attributes), count}, std::move(inputs));
}

Tensor result_of(const Value& value) { return evaluate({{}, {{"y", value}}}, {})[0]; }

testing::AssertionResult gives(const Value& value, const Shape& shape,
                               const std::vector<double>& elements, double tolerance) {
  if (value.shape() != to_dims(shape)) {
    return testing::AssertionFailure() << "inferred " << describe(value.info());
  }
  return close(result_of(value).cast(DType::kFloat64), Tensor::from(shape, elements), tolerance);
}

std::string shape_text(const Value& value) {
  std::vector<std::string> sizes;
  for (const Dim& size : value.shape()) {
    sizes.push_back(size.text().find('?') == std::string::npos ? size.text() : "?");
  }
  return "[" + join(sizes) + "]";
}

}  // namespace tapetum::test
