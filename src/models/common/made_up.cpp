#include "models/common/made_up.h"

#include <cmath>
#include <random>

namespace tapetum {

Tensor made_up_tensor(std::string_view name, const Shape& shape, float centre, float reach) {
  // The standard fixes what seed_seq and the engine give, but not what its distributions do.
  std::seed_seq seed(name.begin(), name.end());
  std::mt19937 engine(seed);
  Tensor tensor(DType::kFloat32, shape);
  std::generate_n(tensor.mutable_data<float>(), tensor.count(), [&] {
    return centre + reach * (static_cast<float>(engine() >> 8) * 0x1p-23F - 1);
  });
  return tensor;
}

Tensor made_up_weight(std::string_view name, const Shape& shape) {
  constexpr float kSmall = 0.1F;
  if (shape.size() < 2) return made_up_tensor(name, shape, name.ends_with("bias") ? 0 : 1, kSmall);
  const auto fan_in = static_cast<float>(element_count(std::span(shape).subspan(1)));
  // An even spread over plus or minus r has variance r * r / 3.
  return made_up_tensor(name, shape, 0, std::sqrt(3 / fan_in));
}

std::vector<Tensor> made_up_values(const std::vector<Port>& ports) {
  std::vector<Tensor> values;
  for (const Port& port : ports) {
    Shape shape;
    for (const Dim& size : port.info.shape) shape.push_back(size.number());
    values.push_back(made_up_tensor(port.name, shape));
  }
  return values;
}

}  // namespace tapetum
