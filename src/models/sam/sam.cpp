#include "models/sam/sam.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/stopwatch.h"
#include "base/text.h"
#include "models/sam/family.h"

namespace tapetum {

namespace {

/// A run's memory grows with its prompts, and larger groups are no faster.
constexpr size_t kMostPromptsPerRun = 4;
constexpr uint64_t kMostMaskBytes = uint64_t{2} << 30;

void check_kinds(const Prompt& prompt, const SamNetworks& networks) {
  const auto refuse = [&](std::string_view what, std::string_view instead) {
    fail<InputError>("the decoder of {} was exported without {}; {}, or use a model such as {}",
                     quote(networks.identity().name), what, instead, Sam::kDefaultModel);
  };
  const PromptKinds kinds = networks.prompt_kinds();
  if (prompt.box && !kinds.boxes) refuse("boxes", "give points");
  if (prompt.mask_input && !kinds.masks) refuse("mask_input", "refine with more points");
}

void check_request(std::span<const Prompt> prompts, Size image, const SamNetworks& networks,
                   const SegmentOptions& options) {
  for (const Prompt& prompt : prompts) check_kinds(prompt, networks);
  check_prompts(prompts, image.width, image.height);
  const sam::Processing& processing = networks.processing();
  const Shape logits = {processing.logits_size, processing.logits_size};
  for (size_t i = 0; i < prompts.size(); ++i) {
    const Tensor& earlier = prompts[i].mask_input;
    if (earlier && earlier.shape() != logits) {
      fail<InputError>(
          "prompt {}: mask_input has shape {}, but this model's logits have {}; pass back the "
          "logits of one of its results",
          i + 1, to_string(earlier.shape()), to_string(logits));
    }
  }
  const uint64_t masks = prompts.size() * (options.candidates ? processing.candidates : 1);
  const uint64_t bytes = masks * image.width * image.height;
  if (bytes > kMostMaskBytes) {
    fail<InputError>(
        "{} masks of {}x{} would take {}, and the limit is {}; give fewer prompts at once", masks,
        image.width, image.height, format_bytes(bytes), format_bytes(kMostMaskBytes));
  }
}

/// The prompts' places, in groups that SamNetworks::decode can take together.
std::vector<std::vector<size_t>> group_prompts(std::span<const Prompt> prompts) {
  std::vector<std::vector<size_t>> groups;
  std::map<std::pair<size_t, bool>, size_t> open_groups;
  for (size_t i = 0; i < prompts.size(); ++i) {
    if (prompts[i].mask_input) {
      groups.push_back({i});
      continue;
    }
    const std::pair kind(prompts[i].points.size(), prompts[i].box.has_value());
    const size_t group = open_groups.try_emplace(kind, groups.size()).first->second;
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(i);
    if (groups[group].size() == kMostPromptsPerRun) open_groups.erase(kind);
  }
  return groups;
}

void expect_finite(const Tensor& output, const ModelIdentity& model) {
  const auto values = output.values<float>();
  if (!std::all_of(values.begin(), values.end(), [](float x) { return std::isfinite(x); })) {
    fail<InferenceError>("{} gave numbers that are not finite; its weights may be damaged",
                         quote(model.name));
  }
}

/// The answer to the prompt in row `row` of `masks`.
std::vector<Instance> instances_for(const Prompt& prompt, const SamNetworks::Masks& masks,
                                    int64_t row, Size image, const SamNetworks& networks,
                                    const SegmentOptions& options) {
  const sam::Processing& processing = networks.processing();
  const Workers workers = Workers(networks.threads()).cancelled_by(options.cancellation).urgent();
  const int64_t count = masks.scores.dim(1);
  const auto scores = masks.scores.values<float>().subspan(row * count, count);
  const Shape plane = {processing.logits_size, processing.logits_size};
  const Tensor planes = masks.logits.rows(row, row + 1).reshaped({count, plane[0], plane[1]});
  const auto logits_at = [&](int place) { return planes.rows(place, place + 1).reshaped(plane); };

  const std::vector<int> places =
      options.candidates
          ? processing.ranked_candidates(scores)
          : std::vector{processing.chosen_mask(prompt, scores, logits_at(0).values<float>())};
  std::vector<Instance> instances;
  for (const int place : places) {
    const Tensor logits = logits_at(place);
    expect_finite(logits, networks.identity());
    Instance& instance = instances.emplace_back();
    instance.score = scores[place];
    instance.mask =
        mask_from_logits(logits.values<float>(), processing.mask_geometry(image), workers);
    instance.box = bounding_box(instance.mask);
    instance.area = area(instance.mask);
    // A copy, so that it does not keep the whole group's logits alive.
    if (options.return_logits) instance.logits = logits.clone();
  }
  return instances;
}

}  // namespace

Sam Sam::from_pretrained(const ModelOptions& options) {
  if (options.random_weights) {
    fail<InputError>("random weights are for timing a model, and cannot segment an image");
  }
  ModelSource source(options, kDefaultModel);
  if (!sam::family().loads(source)) {
    fail<ModelError>("{} is a model of type {}, not SAM or SAM 2; try {}",
                     quote(source.repository().name()), quote(source.model_type()), kDefaultModel);
  }
  return Sam(sam::load_networks(source));
}

Sam::Sam(std::shared_ptr<const SamNetworks> networks) : networks_(std::move(networks)) {}

const ModelIdentity& Sam::identity() const { return networks_->identity(); }

PromptKinds Sam::prompt_kinds() const { return networks_->prompt_kinds(); }

void Sam::check(std::span<const Prompt> prompts, Size image, const SegmentOptions& options) const {
  check_request(prompts, image, *networks_, options);
}

std::shared_ptr<const ImageEmbedding> Sam::embed(const Image& image,
                                                 const Cancellation* cancellation) const {
  throw_if_cancelled(cancellation);
  validate(image);
  if (image.channels != 3) {
    fail<InputError>("the image has {} channels, but SAM takes 3; convert it to RGB",
                     image.channels);
  }
  ImageEmbedding embedding{networks_, image.size()};
  Stopwatch watch;
  const Tensor pixels = networks_->processing().pixels(
      image, Workers(networks_->threads()).cancelled_by(cancellation));
  embedding.timing.preprocess = watch.lap_ms();
  embedding.features = networks_->encode(pixels, {.cancellation = cancellation});
  embedding.timing.forward = watch.lap_ms();
  return std::make_shared<const ImageEmbedding>(std::move(embedding));
}

Segmentation Sam::segment(const ImageEmbedding& embedding, std::span<const Prompt> prompts,
                          const SegmentOptions& options) const {
  if (embedding.maker.lock() != networks_) {
    fail<InputError>("the embedding was made by another model; embed the image with this one");
  }
  const sam::Processing& processing = networks_->processing();
  const Size image = embedding.image_size;
  check_request(prompts, image, *networks_, options);

  Segmentation answer{identity(), image.width, image.height, processing.input_size};
  answer.results.resize(prompts.size());
  Stopwatch watch;
  for (const std::vector<size_t>& group : group_prompts(prompts)) {
    throw_if_cancelled(options.cancellation);
    std::vector<Prompt> scaled;
    scaled.reserve(group.size());
    for (const size_t i : group) scaled.push_back(processing.to_input(prompts[i], image));
    answer.timing.preprocess += watch.lap_ms();

    const SamNetworks::Masks masks = networks_->decode(
        embedding.features, scaled, {.cancellation = options.cancellation, .urgent = true});
    expect_finite(masks.scores, identity());
    answer.timing.forward += watch.lap_ms();

    for (size_t row = 0; row < group.size(); ++row) {
      const Prompt& prompt = prompts[group[row]];
      answer.results[group[row]] = {prompt,
                                    instances_for(prompt, masks, row, image, *networks_, options)};
    }
    answer.timing.postprocess += watch.lap_ms();
  }
  return answer;
}

Segmentation Sam::segment(const Image& image, std::span<const Prompt> prompts,
                          const SegmentOptions& options) const {
  validate(image);
  check_request(prompts, image.size(), *networks_, options);
  const auto embedding = embed(image, options.cancellation);
  Segmentation answer = segment(*embedding, prompts, options);
  answer.timing.preprocess += embedding->timing.preprocess;
  answer.timing.forward += embedding->timing.forward;
  return answer;
}

}  // namespace tapetum
