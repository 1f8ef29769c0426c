#include "models/common/weights.h"

#include "base/error.h"
#include "base/text.h"
#include "models/common/made_up.h"

namespace tapetum {

Weights::Weights(Checkpoint checkpoint)
    : checkpoint_(std::make_shared<const Checkpoint>(std::move(checkpoint))) {}

Weights Weights::generated(NamedTensors* record, Maker make) {
  Weights weights;
  weights.record_ = record;
  weights.make_ = make != nullptr ? make : made_up_weight;
  return weights;
}

Weights Weights::operator[](std::string_view child) const {
  Weights inner = *this;
  if (!name_.empty()) inner.name_ += '.';
  inner.name_ += child;
  return inner;
}

Weights Weights::operator[](int64_t index) const { return (*this)[std::to_string(index)]; }

bool Weights::exists() const { return !checkpoint_ || checkpoint_->contains(name_); }

int64_t Weights::rows_or(int64_t usual) const {
  if (!checkpoint_ || !exists()) return usual;
  const Tensor tensor = checkpoint_->tensor(name_);
  return tensor.rank() > 0 && tensor.count() > 0 ? tensor.dim(0) : usual;
}

Value Weights::constant(const Shape& shape) const {
  const Tensor tensor = checkpoint_ ? stored(shape) : make_(name_, shape);
  if (record_ != nullptr) record_->insert_or_assign(name_, tensor);
  return Value::constant(tensor, name_);
}

Tensor Weights::stored(const Shape& shape) const {
  constexpr std::string_view kAdvice = "check that the weights and config.json are of one model";
  const std::string file = quote(checkpoint_->path().string());
  if (!exists()) fail<ModelError>("{} has no tensor {}; {}", file, quote(name_), kAdvice);

  Tensor tensor = checkpoint_->tensor(name_);
  if (tensor.shape() != shape) {
    fail<ModelError>("{}: tensor {} has shape {}, but config.json implies {}; {}", file,
                     quote(name_), to_string(tensor.shape()), to_string(shape), kAdvice);
  }
  if (!is_floating(tensor.dtype())) {
    fail<ModelError>("{}: tensor {} is {}; use a checkpoint in float32, float16 or bfloat16", file,
                     quote(name_), name_of(tensor.dtype()));
  }
  if (tensor.dtype() == DType::kFloat32) return tensor;
  Tensor converted = tensor.cast(DType::kFloat32);
  tensor.release_pages();
  return converted;
}

}  // namespace tapetum
