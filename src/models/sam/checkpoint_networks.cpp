#include "models/sam/checkpoint_networks.h"

#include "models/common/made_up.h"
#include "models/sam/graphs.h"
#include "models/sam/modules/prompt_encoder.h"

namespace tapetum::sam {
namespace {

/// The decoder's `points` and `labels`, after the image's features.
std::vector<Tensor> decoder_inputs(std::span<const Tensor> features,
                                   std::span<const Prompt> prompts, Generation generation) {
  std::vector<float> points;
  std::vector<int64_t> labels;
  const auto add = [&](float x, float y, Label label) {
    points.insert(points.end(), {x, y});
    labels.push_back(static_cast<int64_t>(label));
  };
  for (const Prompt& prompt : prompts) {
    for (const Click& click : prompt.points) {
      add(click.x, click.y, click.foreground ? Label::kForeground : Label::kBackground);
    }
    if (prompt.box) {
      add(prompt.box->x0, prompt.box->y0, Label::kTopLeft);
      add(prompt.box->x1, prompt.box->y1, Label::kBottomRight);
    }
    // SAM learned to find this token in place of a box, and SAM 2 in every prompt.
    if (!prompt.box || generation == Generation::kSam2) add(0, 0, Label::kPadding);
  }
  const auto count = static_cast<int64_t>(prompts.size());
  const auto each = static_cast<int64_t>(labels.size()) / count;
  std::vector<Tensor> inputs(features.begin(), features.end());
  inputs.push_back(Tensor::from({count, each, 2}, points));
  inputs.push_back(Tensor::from({count, each}, labels));
  return inputs;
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

class CheckpointNetworks final : public SamNetworks {
 public:
  CheckpointNetworks(const ModelSource& source, const Config& config, const Processing& processing,
                     const Weights& weights)
      : generation_(config.generation),
        processing_(processing),
        decoder_(compile(prompt_decoder_graph(weights, config), source.options())),
        mask_encoder_(compile(mask_encoder_graph(weights, config), source.options())),
        encoder_(compile(image_encoder_graph(weights, config), source.options())),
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
  static Session compile(Graph graph, const ModelOptions& options) {
    throw_if_cancelled(options.observer.cancellation);
    return Session(std::move(graph), options.session);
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
