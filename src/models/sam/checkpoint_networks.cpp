#include "models/sam/checkpoint_networks.h"

#include "models/common/made_up.h"
#include "models/sam/graphs.h"
#include "models/sam/precision.h"
#include "models/sam/prompt_decoder.h"

namespace tapetum::sam {
namespace {

class CheckpointNetworks final : public SamNetworks {
 public:
  CheckpointNetworks(const ModelSource& source, const Config& config, const Processing& processing,
                     const Weights& weights)
      : processing_(processing),
        decoder_(source, config, weights),
        encoder_(compile_resident(image_encoder_graph(weights, config), source,
                                  encoder_options(source))),
        identity_{source.repository().name(), source.repository().commit(),
                  encoder_.placement().precision} {}

  const ModelIdentity& identity() const override { return identity_; }
  const Processing& processing() const override { return processing_; }
  int threads() const override { return encoder_.placement().threads; }

  std::vector<Component> components() const override {
    return {{std::string(kEncoderRole), encoder_, made_up_values(encoder_.inputs())},
            decoder_.component()};
  }

  std::vector<Tensor> encode(const Tensor& pixels, const RunOptions& options) const override {
    return encoder_.run({&pixels, 1}, options);
  }

  Masks decode(std::span<const Tensor> features, std::span<const Prompt> prompts,
               const RunOptions& options) const override {
    return decoder_.decode(features, prompts, options);
  }

 private:
  Processing processing_;
  PromptDecoder decoder_;
  Session encoder_;
  ModelIdentity identity_;
};

}  // namespace

std::unique_ptr<SamNetworks> load_checkpoint_networks(ModelSource& source) {
  // The small files come first, so that a fault in them does not cost a download.
  const Config config = read_config(source.config());
  const Processing processing = read_processing(config, source.image_processor());
  return std::make_unique<CheckpointNetworks>(source, config, processing, source.weights());
}

}  // namespace tapetum::sam
