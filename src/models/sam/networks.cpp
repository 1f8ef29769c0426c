#include "models/sam/networks.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace tapetum {

std::string SamNetworks::review(const Phrase& /*phrase*/) const {
  fail<InputError>("text prompts need SAM3, which {} is not; give points or a box, or use {}",
                   quote(identity().name), sam::kDefaultTextModel);
}

SamNetworks::Detections SamNetworks::detect(std::span<const Tensor> /*features*/,
                                            const Phrase& /*phrase*/,
                                            const RunOptions& /*options*/) const {
  fail<Error>("{} has no detector", quote(identity().name));
}

namespace sam {

void expect_finite(std::span<const float> values, const ModelIdentity& model) {
  if (!std::all_of(values.begin(), values.end(), [](float x) { return std::isfinite(x); })) {
    fail<InferenceError>("{} gave numbers that are not finite; its weights may be damaged",
                         quote(model.name));
  }
}

Instance instance_from(const Tensor& logits, Size image, const SamNetworks& networks,
                       const Workers& workers, bool keep_logits) {
  expect_finite(logits.values<float>(), networks.identity());
  Instance instance;
  instance.mask =
      mask_from_logits(logits.values<float>(), networks.processing().mask_geometry(image), workers);
  instance.box = bounding_box(instance.mask);
  instance.area = area(instance.mask);
  // A copy, so that it does not keep all of a run's logits alive.
  if (keep_logits) instance.logits = logits.clone();
  return instance;
}

}  // namespace sam
}  // namespace tapetum
