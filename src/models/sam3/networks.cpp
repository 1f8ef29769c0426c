#include "models/sam3/networks.h"

#include <charconv>
#include <cmath>

#include "backends/tenstorrent/options.h"
#include "base/environment.h"
#include "base/text.h"
#include "hub/folders.h"
#include "models/common/made_up.h"
#include "models/common/service_cache.h"
#include "models/sam/precision.h"
#include "models/sam/prompt_decoder.h"
#include "models/sam3/geometry_inputs.h"
#include "models/sam3/graphs.h"
#include "models/sam3/on_demand.h"
#include "models/sam3/text/tokenizer.h"
#include "models/sam3/weights.h"

namespace tapetum::sam3 {
namespace {

/// What encode() gives.
enum Feature { kTrunk, kFeatures, kPlainGeometry };
/// The detector's outputs.
enum Found { kLogits, kBoxes, kPresence, kQueries };

/// A few thousand phrases.
constexpr uint64_t kTextCacheBytes = uint64_t{16} << 20;
/// How many images' finer features are kept: 106 MB each for phrases, and 21 MB for clicks.
constexpr size_t kImagesForMasks = 1;
constexpr size_t kImagesForClicks = 4;

float probability(float logit) { return 1 / (1 + std::exp(-logit)); }

std::vector<Tensor> joined(std::vector<Tensor> first, std::span<const Tensor> second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The text encoder's inputs. Meta pads with id 0 and later hides it, though it is also a "!".
std::vector<Tensor> text_inputs(const std::vector<int64_t>& ids) {
  std::vector<int64_t> kept;
  for (int64_t i = 0; i < std::ssize(ids); ++i) {
    if (ids[i] != 0) kept.push_back(i);
  }
  return {Tensor::from({1, std::ssize(ids)}, ids), Tensor::vector(kept)};
}

/// On our own engine a first run is hardly slower than the next, and takes many seconds.
int read_warm_up_runs(const Placement& placement) {
  const std::optional<std::string> given = environment("SAM3_WARMUP_RUNS");
  if (!given) return placement.provider == "cpu" ? 0 : 1;
  const std::string_view text = trim(*given);
  int runs = -1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), runs).ptr;
  if (runs < 0 || runs > 100 || end != text.data() + text.size()) {
    fail<InputError>("SAM3_WARMUP_RUNS must be a whole number from 0 to 100, not {}",
                     quote(*given));
  }
  return runs;
}

/// Clicks and boxes, as SAM 2 answers them.
struct Tracker {
  Tracker(const ModelSource& source, const TrackerWeights& weights, const Config& config,
          const sam::Config& own)
      : neck(sam::compile_resident(tracker_neck_graph(weights.neck, weights.head, config, own),
                                   source, sam::decoder_options(sam::encoder_options(source), 0)),
             kImagesForClicks),
        decoder(source, own, weights.head) {}

  OnDemand neck;
  sam::PromptDecoder decoder;
};

class Sam3Networks final : public SamNetworks {
 public:
  /// The members' order reads the small files first, so that a fault in them costs no download.
  explicit Sam3Networks(ModelSource& source)
      : config_(read_config(source.config())),
        processing_(read_processing(source, config_)),
        warm_up_runs_(read_warm_up_runs(resolve_placement(source.options().session))),
        tokenizer_(read_tokenizer(source)),
        weights_(open_weights(source)),
        detector_(compile_detector(source)),
        geometry_(compile_head(geometry_encoder_graph, source)),
        text_(compile_head(text_encoder_graph, source)),
        mask_neck_(compile_head(mask_neck_graph, source), kImagesForMasks),
        masks_(sam::compile_network(mask_decoder_graph(weights_.detector, config_), source,
                                    mask_options(source))),
        encoder_(sam::compile_resident(image_encoder_graph(weights_.detector, config_), source,
                                       sam::encoder_options(source))),
        identity_{source.repository().name(), source.repository().commit(),
                  encoder_.placement().precision} {
    if (!weights_.tracker) return;
    const sam::Config own = read_tracker_config(source.config(), config_);
    processing_.candidates = static_cast<int>(own.mask_decoder.candidates);
    processing_.stability = own.mask_decoder.stability;
    tracker_.emplace(source, *weights_.tracker, config_, own);
  }

  const ModelIdentity& identity() const override { return identity_; }
  const sam::Processing& processing() const override { return processing_; }
  int threads() const override { return encoder_.placement().threads; }
  int warm_up_runs() const override { return warm_up_runs_; }

  PromptKinds prompt_kinds() const override {
    const bool clicks = tracker_.has_value();
    return {.boxes = clicks, .masks = clicks, .points = clicks, .phrases = true};
  }

  /// For a phrase of two tokens that matches four things.
  std::vector<Component> components() const override {
    const std::vector<Tensor> image = made_up_values(encoder_.outputs());
    const auto tokens = [&](int64_t count) {
      return made_up_tensor("tokens", {1, count, config_.width});
    };
    std::vector<Tensor> for_masks = made_up_values(mask_neck_.session().outputs());
    const int64_t last = config_.queries - 1;
    for_masks.insert(for_masks.end(),
                     {tokens(config_.queries), tokens(config_.grid_size * config_.grid_size),
                      tokens(5), Tensor::vector<int64_t>({0, last / 3, last / 2, last})});
    return {{std::string(sam::kEncoderRole), encoder_, made_up_values(encoder_.inputs())},
            {std::string(kGeometryRole), geometry_,
             joined({image[kFeatures]}, geometry_inputs({}, config_))},
            {std::string(kTextRole), text_, text_inputs({1, 2, 3, 4})},
            {std::string(kDetectorRole), detector_, {image[kFeatures], tokens(4), tokens(1)}},
            {std::string(kMaskNeckRole), mask_neck_.session(), {image[kTrunk]}},
            {std::string(kMaskRole), masks_, for_masks}};
  }

  std::vector<Tensor> encode(const Tensor& pixels, const RunOptions& options) const override {
    std::vector<Tensor> features = encoder_.run({&pixels, 1}, options);
    features.push_back(encode_examples(features[kFeatures], {}, options));
    return features;
  }

  Masks decode(std::span<const Tensor> features, std::span<const Prompt> prompts,
               const RunOptions& options) const override {
    const Tracker& tracker = tracker_.value();
    return tracker.decoder.decode(tracker.neck.outputs_for(features[kTrunk], options), prompts,
                                  options);
  }

  std::string review(const Phrase& phrase) const override {
    const auto count = std::ssize(words_of(phrase));
    if (count == 0) {
      fail<InputError>("the text {} is empty; name what to find", quote(phrase.text.value_or("")));
    }
    if (count <= most_words()) return {};
    return fmt::format("the text has {} tokens, and the model reads only the first {}", count,
                       most_words());
  }

  Detections detect(std::span<const Tensor> features, const Phrase& phrase,
                    const RunOptions& options) const override {
    const Tensor geometry = phrase.examples.empty()
                                ? features[kPlainGeometry]
                                : encode_examples(features[kFeatures], phrase.examples, options);
    const std::vector<Tensor> inputs = {features[kFeatures], encode_text(phrase, options),
                                        geometry};
    const std::vector<Tensor> found = detector_.run(inputs, options);

    Detections detections{.presence = probability(found[kPresence].data<float>()[0])};
    const float* box = found[kBoxes].data<float>();
    for (const float logit : found[kLogits].values<float>()) {
      detections.scores.push_back(probability(logit) * detections.presence);
      detections.boxes.push_back(
          {box[0] - box[2] / 2, box[1] - box[3] / 2, box[0] + box[2] / 2, box[1] + box[3] / 2});
      box += 4;
    }
    detections.logits = [this, found, trunk = features[kTrunk]](const std::vector<int64_t>& chosen,
                                                                const RunOptions& run) {
      std::vector<Tensor> all =
          joined(mask_neck_.outputs_for(trunk, run), std::span(found).subspan(kQueries));
      all.push_back(Tensor::vector(chosen));
      return masks_.run(all, run).front();
    };
    return detections;
  }

 private:
  /// Generated weights never read a phrase.
  std::optional<Tokenizer> read_tokenizer(ModelSource& source) const {
    if (source.options().random_weights) return std::nullopt;
    return Tokenizer(find_vocabulary(source), config_.text.vocabulary);
  }

  /// What follows the image encoder never runs in int8.
  static SessionOptions head_options(const ModelSource& source) {
    return sam::decoder_options(sam::encoder_options(source), 0);
  }

  /// A card compiles for each shape, so it pads the chosen queries to one of a few numbers.
  SessionOptions mask_options(const ModelSource& source) const {
    SessionOptions options = head_options(source);
    if (resolve_placement(options).device != tenstorrent::kDevice) return options;
    std::vector<tenstorrent::Bucket> buckets;
    for (int64_t count = 8; count < 4 * config_.queries; count *= 4) {
      buckets.push_back(
          {fmt::format("masks{}", count), {{"chosen", {std::min(count, config_.queries)}}}});
    }
    return tenstorrent::with_buckets(options, buckets);
  }

  Session compile_head(Graph (*graph)(const Weights&, const Config&),
                       const ModelSource& source) const {
    return sam::compile_resident(graph(weights_.detector, config_), source, head_options(source));
  }

  Session compile_detector(const ModelSource& source) const {
    SessionOptions options = head_options(source);
    options.steady_inputs = 1;
    options.resident_outputs = {"queries", "memory", "prompt"};
    return sam::compile_network(detector_graph(weights_.detector, config_), source, options);
  }

  int64_t most_words() const { return config_.text.context - 2; }

  /// The model learned to find this word beside examples that come without any.
  std::vector<int64_t> words_of(const Phrase& phrase) const {
    if (!tokenizer_)
      fail<InputError>("random weights are for timing a model, and cannot read text");
    return tokenizer_->encode(phrase.text.value_or("visual"));
  }

  Tensor encode_text(const Phrase& phrase, const RunOptions& options) const {
    std::vector<int64_t> ids = words_of(phrase);
    ids.resize(std::min(std::ssize(ids), most_words()));
    ids.insert(ids.begin(), tokenizer_->start_id());
    ids.push_back(tokenizer_->end_id());
    const ServiceCache::Key key = {this, to_string(ids)};
    if (const auto known = texts_.find<Tensor>(key)) return *known;
    Tensor text = text_.run(text_inputs(ids), options).front();
    texts_.keep(key, std::make_shared<const Tensor>(text), text.byte_size());
    return text;
  }

  Tensor encode_examples(const Tensor& features, std::span<const Example> examples,
                         const RunOptions& options) const {
    return geometry_.run(joined({features}, geometry_inputs(examples, config_)), options).front();
  }

  Config config_;
  sam::Processing processing_;
  int warm_up_runs_;
  std::optional<Tokenizer> tokenizer_;
  Sam3Weights weights_;
  Session detector_;
  Session geometry_;
  Session text_;
  OnDemand mask_neck_;
  Session masks_;
  Session encoder_;
  ModelIdentity identity_;
  std::optional<Tracker> tracker_;
  mutable ServiceCache texts_{kTextCacheBytes};
};

}  // namespace

sam::Processing read_processing(ModelSource& source, const Config& config) {
  const Normalisation halves = {{0.5F, 0.5F, 0.5F}, {0.5F, 0.5F, 0.5F}};
  return {.input_size = static_cast<int>(config.input_size),
          .logits_size = static_cast<int>(config.logits_size()),
          .fit = sam::Fit::kStretch,
          .normalisation = sam::read_normalisation(source.image_processor(), halves)};
}

std::filesystem::path find_vocabulary(ModelSource& source) {
  if (const auto named = environment("SAM3_BPE_PATH")) {
    if (!is_file(expand_home(*named))) {
      fail<ModelError>("SAM3_BPE_PATH is {}, which is not a file", quote(*named));
    }
    return expand_home(*named);
  }
  for (const char* name : {"merges.txt", "tokenizer.json", "bpe_simple_vocab_16e6.txt.gz"}) {
    if (source.repository().find(name)) return source.file(name);
  }
  fail<ModelError>(
      "{} has no vocabulary; add its merges.txt or tokenizer.json, or set SAM3_BPE_PATH to CLIP's "
      "bpe_simple_vocab_16e6.txt.gz",
      quote(source.repository().name()));
}

std::unique_ptr<SamNetworks> load_networks(ModelSource& source) {
  if (!source.options().graphs.empty()) {
    fail<ModelError>("SAM3's detector runs from its checkpoint, and takes no -m ROLE=PATH");
  }
  return std::make_unique<Sam3Networks>(source);
}

}  // namespace tapetum::sam3
