#include "backends/tenstorrent/card.h"

#include <algorithm>

namespace tapetum::tenstorrent {

Card::Handle Card::share(const Constant& constant, const Form& form) {
  struct Shared {
    Handle stored;
    /// Keeps the address in its key from passing to another tensor.
    Constant constant;
  };
  const std::string key =
      fmt::format("{} as {} {} {} {}", constant.key, to_string(form.shape), name_of(form.element),
                  name_of(form.layout), constant.on_host);
  const std::lock_guard lock(mutex_);
  if (Handle known = constants_[key].lock()) return known;
  const auto shared = std::make_shared<Shared>(
      Shared{store(fill_slot(constant.make(), form), form, constant.on_host), constant});
  Handle handle(shared, shared->stored.get());
  std::erase_if(constants_, [](const auto& entry) { return entry.second.expired(); });
  constants_[key] = handle;
  return handle;
}

Tensor fill_slot(const Tensor& tensor, const Form& form) {
  const Tensor typed =
      tensor.cast(form.element == Element::kUInt32 ? DType::kUInt32 : DType::kFloat32);
  const int64_t count = element_count(form.shape);
  if (typed.count() == count) return typed.reshaped(form.shape);
  if (typed.count() > count) {
    fail<InferenceError>("{} does not fit its capacity of {}", describe(tensor),
                         to_string(form.shape));
  }
  Tensor filled = Tensor::zeros(typed.dtype(), form.shape);
  std::copy_n(typed.bytes(), typed.byte_size(), filled.mutable_bytes());
  return filled;
}

}  // namespace tapetum::tenstorrent
