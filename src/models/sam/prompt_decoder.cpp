#include "models/sam/prompt_decoder.h"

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

}  // namespace

Session compile_network(Graph graph, const ModelSource& source, const SessionOptions& options) {
  throw_if_cancelled(source.options().observer.cancellation);
  return Session(std::move(graph), options);
}

Session compile_resident(Graph graph, const ModelSource& source, const SessionOptions& options) {
  const SessionOptions resident = with_resident_outputs(options, graph);
  return compile_network(std::move(graph), source, resident);
}

PromptDecoder::PromptDecoder(const ModelSource& source, const Config& config,
                             const Weights& weights)
    : generation_(config.generation),
      input_size_(config.input_size),
      decoder_(compile_network(prompt_decoder_graph(weights, config), source,
                               decoder_options(encoder_options(source), feature_count()))),
      mask_encoder_(compile_resident(mask_encoder_graph(weights, config), source,
                                     decoder_options(encoder_options(source), 0))) {}

Component PromptDecoder::component() const {
  const float middle = static_cast<float>(input_size_) / 2;
  const Prompt click = {.points = {{middle, middle}}};
  std::vector<Port> features = decoder_.inputs();
  features.resize(feature_count());
  return {std::string(kDecoderRole), decoder_,
          decoder_inputs(made_up_values(features), {&click, 1}, generation_)};
}

SamNetworks::Masks PromptDecoder::decode(std::span<const Tensor> features,
                                         std::span<const Prompt> prompts,
                                         const RunOptions& options) const {
  std::vector<Tensor> inputs = decoder_inputs(features, prompts, generation_);
  if (const Tensor& earlier = prompts.front().mask_input) {
    const std::vector<Tensor> pair = {inputs.front(),
                                      earlier.reshaped({1, earlier.dim(0), earlier.dim(1), 1})};
    inputs.front() = mask_encoder_.run(pair, options).front();
  }
  const std::vector<Tensor> outputs = decoder_.run(inputs, options);
  return {outputs[0], outputs[1]};
}

}  // namespace tapetum::sam
