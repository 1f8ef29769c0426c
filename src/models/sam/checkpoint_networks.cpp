#include "models/sam/checkpoint_networks.h"

#include "models/common/made_up.h"
#include "models/sam/graphs.h"
#include "models/sam/points.h"
#include "models/sam/precision.h"

namespace tapetum::sam {
namespace {

/// The decoder's `points` and `labels`, after the image's features.
std::vector<Tensor> decoder_inputs(std::span<const Tensor> features,
                                   std::span<const Prompt> prompts, Generation generation) {
  Points points;
  for (const Prompt& prompt : prompts) {
    points.add_clicks(prompt);
    if (prompt.box) points.add_corners(*prompt.box);
    // SAM learned to find this token in place of a box, and SAM 2 in every prompt.
    if (!prompt.box || generation == Generation::kSam2) points.add_padding();
  }
  const auto count = static_cast<int64_t>(prompts.size());
  const auto each = static_cast<int64_t>(points.labels.size()) / count;
  std::vector<Tensor> inputs(features.begin(), features.end());
  inputs.push_back(Tensor::from({count, each, 2}, points.coordinates));
  inputs.push_back(Tensor::from({count, each}, points.labels));
  return inputs;
}

class CheckpointNetworks final : public SamNetworks {
 public:
  CheckpointNetworks(const ModelSource& source, const Config& config, const Processing& processing,
                     const Weights& weights)
      : generation_(config.generation),
        processing_(processing),
        decoder_(compile(
            prompt_decoder_graph(weights, config), source,
            decoder_options(encoder_options(source), generation_ == Generation::kSam2 ? 3 : 1))),
        mask_encoder_(compile_resident(mask_encoder_graph(weights, config), source,
                                       decoder_options(encoder_options(source), 0))),
        encoder_(compile_resident(image_encoder_graph(weights, config), source,
                                  encoder_options(source))),
        identity_{source.repository().name(), source.repository().commit(),
                  encoder_.placement().precision} {}

  const ModelIdentity& identity() const override { return identity_; }
  const Processing& processing() const override { return processing_; }
  int threads() const override { return encoder_.placement().threads; }

  std::vector<Component> components() const override {
    const float middle = static_cast<float>(processing_.input_size) / 2;
    const Prompt click = {.points = {{middle, middle}}};
    return {{std::string(kEncoderRole), encoder_, made_up_values(encoder_.inputs())},
            {std::string(kDecoderRole), decoder_,
             decoder_inputs(made_up_values(encoder_.outputs()), {&click, 1}, generation_)}};
  }

  std::vector<Tensor> encode(const Tensor& pixels, const RunOptions& options) const override {
    return encoder_.run({&pixels, 1}, options);
  }

  Masks decode(std::span<const Tensor> features, std::span<const Prompt> prompts,
               const RunOptions& options) const override {
    std::vector<Tensor> inputs = decoder_inputs(features, prompts, generation_);
    if (const Tensor& earlier = prompts.front().mask_input) {
      const std::vector<Tensor> pair = {inputs.front(),
                                        earlier.reshaped({1, earlier.dim(0), earlier.dim(1), 1})};
      inputs.front() = mask_encoder_.run(pair, options).front();
    }
    const std::vector<Tensor> outputs = decoder_.run(inputs, options);
    return {outputs[0], outputs[1]};
  }

 private:
  static Session compile(Graph graph, const ModelSource& source, const SessionOptions& options) {
    throw_if_cancelled(source.options().observer.cancellation);
    return Session(std::move(graph), options);
  }

  /// For a network whose outputs only the decoder reads.
  static Session compile_resident(Graph graph, const ModelSource& source,
                                  const SessionOptions& options) {
    const SessionOptions resident = with_resident_outputs(options, graph);
    return compile(std::move(graph), source, resident);
  }

  Generation generation_;
  Processing processing_;
  Session decoder_;
  Session mask_encoder_;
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
