#include "models/catalog/load_sam.h"

#include "base/text.h"
#include "models/catalog/catalog.h"

namespace tapetum {

std::shared_ptr<const SamNetworks> load_sam_networks(ModelSource& source) {
  if (source.options().random_weights) {
    fail<InputError>("random weights are for timing a model, and cannot segment an image");
  }
  const std::shared_ptr<const Model> model = family_of(source).load(source);
  auto networks = std::dynamic_pointer_cast<const SamNetworks>(model);
  if (!networks) {
    fail<ModelError>("{} is not a SAM; try {}", quote(model->identity().name), Sam::kDefaultModel);
  }
  return networks;
}

Sam load_sam(const ModelOptions& options, std::span<const Prompt> prompts) {
  ModelSource source(options,
                     count_phrases(prompts) > 0 ? sam::kDefaultTextModel : Sam::kDefaultModel);
  return Sam(load_sam_networks(source));
}

}  // namespace tapetum
