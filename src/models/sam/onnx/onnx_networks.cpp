#include "models/sam/onnx/onnx_networks.h"

#include <mutex>

#include "base/limits.h"
#include "base/text.h"
#include "models/common/made_up.h"
#include "models/sam/config.h"
#include "models/sam/onnx/binding.h"
#include "models/sam/points.h"
#include "models/sam/precision.h"

namespace tapetum::sam {
namespace {

constexpr int64_t kUsualPatch = 16;
constexpr int64_t kUsualInputSize = 1024;
constexpr int64_t kSam3InputSize = 1008;

/// Names the file in a complaint that does not.
template <class Work>
auto blaming(const StoredGraph& file, const Work& work) {
  try {
    return work();
  } catch (const ModelError& error) {
    fail<ModelError>("{} cannot be used: {}", quote(file.name()), error.what());
  }
}

/// What the encoder declares; or else what the configuration says or the decoder implies.
int input_size_of(const GraphPair& pair, const ModelConfig& config) {
  int64_t size = kUsualInputSize;
  const TensorInfo& image = pair.encoder.summary().inputs.front().info;
  const Dim& width = image.dim(image.rank() == 3 ? 1 : 3);
  const TensorInfo& embedding = pair.signature.features.front().info;
  if (pair.signature.features.size() == 1 && embedding.rank() == 4 &&
      embedding.dim(3).is_number()) {
    size = (embedding.dim(3) * kUsualPatch).number();
  }
  size = config.section("prompt_encoder_config").side("image_size", size, {1, kLargestInputSize});
  if (width.is_number()) size = width.number();
  if (size < 1 || size > kLargestInputSize) {
    fail<ModelError>("{} takes images of {} pixels a side, and the limit is {}",
                     quote(pair.encoder.name()), size, kLargestInputSize);
  }
  return static_cast<int>(size);
}

/// All but what only the bound decoder can tell.
Processing input_processing(const GraphPair& pair, ModelSource& source) {
  const int size = input_size_of(pair, source.config());
  const bool stretches = pair.signature.second_generation;
  const Normalisation usual = stretches && size == kSam3InputSize
                                  ? Normalisation{{0.5F, 0.5F, 0.5F}, {0.5F, 0.5F, 0.5F}}
                                  : Normalisation{};
  return {.input_size = size,
          .fit = stretches ? Fit::kStretch : Fit::kPad,
          .normalisation = read_normalisation(source.image_processor(), usual)};
}

void add_output_processing(Processing& processing, const Graph& decoder, const ModelConfig& model) {
  const ModelConfig config = model.section("mask_decoder_config");
  const Value& logits = decoder.outputs.front().value;
  const int64_t masks = logits.dim(1).number();
  if (masks < 1) fail<ModelError>("it gives no masks");
  // One more than the candidates means that the single-mask output comes first.
  const int64_t usual = read_candidates(config);
  processing.candidates = static_cast<int>(masks == usual + 1 ? usual : masks);
  processing.logits_size = static_cast<int>(logits.dim(-1).number());
  if (processing.fit == Fit::kStretch) processing.stability = read_stability(config);
}

ModelIdentity identify(const GraphPair& pair, const ModelSource& source) {
  for (const StoredGraph* file : {&pair.encoder, &pair.decoder}) {
    if (file->storage() == WeightStorage::kQuantised && source.options().graphs.empty()) {
      source.options().observer.warn(
          fmt::format("using the quantised {}, as there is no better", quote(file->name())));
    }
  }
  const bool halved = pair.encoder.storage() == WeightStorage::kFloat16 ||
                      pair.decoder.storage() == WeightStorage::kFloat16;
  const Precision computed = resolve_placement(encoder_options(source)).precision;
  return {source.repository().name(), source.repository().commit(),
          halved && computed == Precision::kFp32 ? Precision::kFp16 : computed};
}

class OnnxNetworks final : public SamNetworks {
 public:
  OnnxNetworks(const GraphPair& pair, ModelSource& source)
      : signature_(pair.signature),
        options_(encoder_options(source)),
        identity_(identify(pair, source)),
        processing_(input_processing(pair, source)) {
    const Observer& observer = source.options().observer;
    Graph published_encoder = pair.encoder.graph(observer);
    const Graph published_decoder = pair.decoder.graph(observer);
    BoundEncoder encoder = blaming(pair.encoder, [&] {
      return bind_encoder(std::exchange(published_encoder, {}), pair, processing_);
    });
    throw_if_cancelled(observer.cancellation);
    blaming(pair.decoder, [&] { compile_decoder(published_decoder, encoder, source.config()); });
    throw_if_cancelled(observer.cancellation);
    const SessionOptions resident = with_resident_outputs(options_, encoder.graph);
    blaming(pair.encoder, [&] { encoder_.emplace(std::move(encoder.graph), resident); });
  }

  const ModelIdentity& identity() const override { return identity_; }
  const Processing& processing() const override { return processing_; }
  int threads() const override { return encoder_->placement().threads; }

  PromptKinds prompt_kinds() const override {
    return {.boxes = signature_.boxes != BoxPrompt::kNone, .masks = signature_.takes_mask};
  }

  std::vector<Component> components() const override {
    const std::vector<Tensor> features = made_up_values(encoder_->outputs());
    const float middle = static_cast<float>(processing_.input_size) / 2;
    const size_t clicks = fixed_points_ ? *fixed_points_ - (appends_padding_ ? 0 : 1) : 1;
    const Prompt prompt = {.points = std::vector<Click>(clicks, {middle, middle})};
    return {{std::string(kEncoderRole), *encoder_, made_up_values(encoder_->inputs())},
            {std::string(kDecoderRole), *decoder_, decoder_inputs(features, prompt)}};
  }

  std::vector<Tensor> encode(const Tensor& pixels, const RunOptions& options) const override {
    return encoder_->run({&pixels, 1}, options);
  }

  Masks decode(std::span<const Tensor> features, std::span<const Prompt> prompts,
               const RunOptions& options) const override {
    const auto count = std::ssize(prompts);
    std::vector<float> logits;
    std::vector<float> scores;
    for (const Prompt& prompt : prompts) {
      const Session& decoder = prompt.mask_input ? refining_decoder() : *decoder_;
      const std::vector<Tensor> outputs = decoder.run(decoder_inputs(features, prompt), options);
      if (count == 1) return {outputs[0], outputs[1]};
      const auto append = [](std::vector<float>& all, const Tensor& more) {
        all.insert(all.end(), more.values<float>().begin(), more.values<float>().end());
      };
      append(logits, outputs[0]);
      append(scores, outputs[1]);
    }
    const int64_t masks = std::ssize(scores) / count;
    const int64_t side = processing_.logits_size;
    return {Tensor::from({count, masks, side, side}, logits), Tensor::from({count, masks}, scores)};
  }

 private:
  void compile_decoder(const Graph& published, const BoundEncoder& encoder,
                       const ModelConfig& config) {
    const auto bind = [&](EarlierMask mask) {
      return bind_decoder(published, signature_, encoder, processing_.input_size, mask);
    };
    Graph graph = bind(EarlierMask::kWithout);
    add_output_processing(processing_, graph, config);
    appends_padding_ = appends_padding(graph, signature_, encoder);
    const Dim& points = graph.inputs[encoder.decoder_inputs.size()].dim(0);
    if (points.is_number()) fixed_points_ = std::max<int64_t>(points.number(), 1);
    if (signature_.takes_mask) refining_graph_ = bind(EarlierMask::kWith);
    decoder_options_ = decoder_options(options_, encoder.graph.outputs.size());
    decoder_.emplace(std::move(graph), decoder_options_);
  }

  /// Most callers never refine a mask, so they do not wait for this one or hold its weights.
  const Session& refining_decoder() const {
    const std::lock_guard guard(mutex_);
    if (!refining_decoder_) refining_decoder_.emplace(refining_graph_, decoder_options_);
    return *refining_decoder_;
  }

  std::vector<Tensor> decoder_inputs(std::span<const Tensor> features, const Prompt& prompt) const {
    const bool as_corners = signature_.boxes == BoxPrompt::kCorners;
    Points points;
    points.add_clicks(prompt);
    if (prompt.box && as_corners) points.add_corners(*prompt.box);
    // SAM learned to find this token in place of a box. SAM 2 has it beside a box too, where a
    // decoder with an input for boxes adds it itself.
    const bool padded = !prompt.box || (as_corners && signature_.second_generation);
    if (padded && !appends_padding_) points.add_padding();

    const auto count = std::ssize(points.labels);
    if (fixed_points_ && count != *fixed_points_) {
      fail<InputError>(
          "the decoder of {} was exported for exactly {} points, and with box corners and padding "
          "this prompt has {}; export it with a dynamic axis for points",
          quote(identity_.name), *fixed_points_, count);
    }
    std::vector<Tensor> inputs(features.begin(), features.end());
    inputs.push_back(Tensor::from({count, 2}, points.coordinates));
    inputs.push_back(Tensor::vector(points.labels));
    if (signature_.boxes == BoxPrompt::kOwnInput) {
      const auto& box = prompt.box;
      inputs.push_back(box ? Tensor::from<float>({1, 4}, {box->x0, box->y0, box->x1, box->y1})
                           : Tensor::zeros(DType::kFloat32, {0, 4}));
    }
    if (prompt.mask_input) inputs.push_back(prompt.mask_input);
    return inputs;
  }

  DecoderSignature signature_;
  SessionOptions options_;
  SessionOptions decoder_options_;
  ModelIdentity identity_;
  Processing processing_;
  bool appends_padding_ = false;
  std::optional<int64_t> fixed_points_;
  std::optional<Session> encoder_;
  std::optional<Session> decoder_;
  Graph refining_graph_;
  mutable std::mutex mutex_;
  mutable std::optional<Session> refining_decoder_;
};

}  // namespace

std::unique_ptr<SamNetworks> load_onnx_networks(ModelSource& source) {
  // The small files come first, so that a fault in them does not cost a download.
  read_normalisation(source.image_processor(), {});
  return std::make_unique<OnnxNetworks>(find_pair(source), source);
}

}  // namespace tapetum::sam
