#include "toolchain/loaded_sam.h"

#include "base/text.h"
#include "models/catalog/catalog.h"
#include "toolchain/graph_model.h"

namespace tapetum {
namespace {

std::shared_ptr<const SamNetworks> load_networks(const ModelOptions& options) {
  if (names_a_graph(options)) {
    fail<InputError>(
        "{} is one graph, but masks need two; give -m image-encoder=PATH -m prompt-decoder=PATH",
        quote(options.model));
  }
  const std::shared_ptr<const Model> model = load_model(options);
  auto networks = std::dynamic_pointer_cast<const SamNetworks>(model);
  if (!networks) fail<InputError>("{} does not make masks", quote(model->identity().name));
  return networks;
}

}  // namespace

LoadedSam::LoadedSam(const ModelOptions& options)
    : networks(load_networks(options)), sam(networks), components(networks->components()) {}

bool LoadedSam::takes_boxes() const { return networks->prompt_kinds().boxes; }

Instance LoadedSam::best_candidate(const ImageEmbedding& embedding, const Prompt& prompt,
                                   const Cancellation* cancellation) const {
  Segmentation answer =
      sam.segment(embedding, {&prompt, 1},
                  {.candidates = true, .return_logits = true, .cancellation = cancellation});
  return std::move(answer.results.front().instances.front());
}

}  // namespace tapetum
