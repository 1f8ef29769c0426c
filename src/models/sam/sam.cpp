#include "models/sam/sam.h"

#include <algorithm>
#include <map>

#include "base/limits.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "models/sam/family.h"
#include "models/sam/phrases.h"

namespace tapetum {

namespace {

void check_kinds(const Prompt& prompt, const SamNetworks& networks) {
  const auto refuse = [&](std::string_view what, std::string_view instead) {
    fail<InputError>("the decoder of {} was exported without {}; {}, or use a model such as {}",
                     quote(networks.identity().name), what, instead, Sam::kDefaultModel);
  };
  const PromptKinds kinds = networks.prompt_kinds();
  if (prompt.phrase) {
    networks.review(*prompt.phrase);
  } else if (!kinds.points) {
    fail<InputError>("{} has no tracker, which clicks and boxes need; give text or example boxes",
                     quote(networks.identity().name));
  }
  if (prompt.box && !kinds.boxes) refuse("boxes", "give points");
  if (prompt.mask_input && !kinds.masks) refuse("mask_input", "refine with more points");
}

void check_request(std::span<const Prompt> prompts, Size image, const SamNetworks& networks,
                   const SegmentOptions& options) {
  options.check();
  check_prompts(prompts, image.width, image.height);
  for (const Prompt& prompt : prompts) check_kinds(prompt, networks);
  const sam::Processing& processing = networks.processing();
  if (options.input_size != 0 && options.input_size != processing.input_size) {
    fail<InputError>("input_size is {}, but the only size that {} supports is {}",
                     options.input_size, quote(networks.identity().name), processing.input_size);
  }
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
  const uint64_t masks =
      (prompts.size() - count_phrases(prompts)) * (options.candidates ? processing.candidates : 1);
  const uint64_t bytes = masks * image.width * image.height;
  if (bytes > kMostMaskBytes) {
    fail<InputError>(
        "{} masks of {}x{} would take {}, and the limit is {}; give fewer prompts at once", masks,
        image.width, image.height, format_bytes(bytes), format_bytes(kMostMaskBytes));
  }
}

/// The places of the clicks and boxes, in groups that SamNetworks::decode can take together.
std::vector<std::vector<size_t>> group_prompts(std::span<const Prompt> prompts) {
  std::vector<std::vector<size_t>> groups;
  std::map<std::pair<size_t, bool>, size_t> open_groups;
  for (size_t i = 0; i < prompts.size(); ++i) {
    if (prompts[i].phrase) continue;
    if (prompts[i].mask_input) {
      groups.push_back({i});
      continue;
    }
    const std::pair kind(prompts[i].points.size(), prompts[i].box.has_value());
    const size_t group = open_groups.try_emplace(kind, groups.size()).first->second;
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(i);
    if (groups[group].size() == sam::kMostPromptsPerRun) open_groups.erase(kind);
  }
  return groups;
}

/// The answer to the prompt in row `row` of `masks`.
PromptResult answer_object(const Prompt& prompt, const SamNetworks::Masks& masks, int64_t row,
                           Size image, const SamNetworks& networks, const SegmentOptions& options) {
  const sam::Processing& processing = networks.processing();
  const Workers workers = Workers(networks.threads()).cancelled_by(options.cancellation).urgent();
  const int64_t count = masks.scores.dim(1);
  const auto scores = masks.scores.values<float>().subspan(row * count, count);
  const Shape plane = {processing.logits_size, processing.logits_size};
  const Tensor planes = masks.logits.rows(row, row + 1).reshaped({count, plane[0], plane[1]});
  const auto logits_at = [&](int place) { return planes.rows(place, place + 1).reshaped(plane); };

  std::vector<int> places =
      options.candidates
          ? processing.ranked_candidates(scores)
          : std::vector{processing.chosen_mask(prompt, scores, logits_at(0).values<float>())};
  PromptResult result{.prompt = prompt, .truncated = std::ssize(places) > options.max_instances};
  if (result.truncated) places.resize(options.max_instances);
  for (const int place : places) {
    result.instances.push_back(
        sam::instance_from(logits_at(place), image, networks, workers, options.return_logits));
    result.instances.back().score = scores[place];
  }
  return result;
}

void answer_phrases(const ImageEmbedding& embedding, std::span<const Prompt> prompts,
                    const SamNetworks& networks, const SegmentOptions& options,
                    Segmentation& answer) {
  for (size_t i = 0; i < prompts.size(); ++i) {
    if (!prompts[i].phrase) continue;
    if (const std::string warning = networks.review(*prompts[i].phrase); !warning.empty()) {
      answer.warnings.push_back(fmt::format("prompt {}: {}", i + 1, warning));
    }
    answer.threshold = options.threshold;
    answer.results[i] = sam::answer_phrase(prompts[i], embedding, networks, options, answer.timing);
  }
  if (!options.dedupe_iou) return;
  const Stopwatch watch;
  sam::remove_duplicates(answer.results, *options.dedupe_iou);
  answer.timing.postprocess += watch.elapsed_ms();
}

}  // namespace

void SegmentOptions::check() const {
  check_fraction("threshold", threshold);
  if (dedupe_iou) check_fraction("dedupe_iou", *dedupe_iou);
  if (max_instances < 1 || max_instances > kMostInstances) {
    fail<InputError>("max_instances must be from 1 to {}, not {}", kMostInstances, max_instances);
  }
}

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

void Sam::check_maker(const ImageEmbedding& embedding) const {
  if (embedding.maker.lock() != networks_) {
    fail<InputError>("the embedding was made by another model; embed the image with this one");
  }
}

void Sam::warm_up(const Cancellation* cancellation) const {
  std::vector<Prompt> prompts;
  if (prompt_kinds().points) prompts.push_back({.points = {{1, 1}}});
  if (prompt_kinds().phrases) prompts.push_back({.phrase = Phrase{"thing"}});
  for (int run = 0; run < networks_->warm_up_runs(); ++run) {
    segment(Image::blank({64, 64}), prompts,
            {.cancellation = cancellation, .threshold = 0, .max_instances = 1});
  }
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
  check_maker(embedding);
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
    sam::expect_finite(masks.scores.values<float>(), identity());
    answer.timing.forward += watch.lap_ms();

    for (size_t row = 0; row < group.size(); ++row) {
      answer.results[group[row]] =
          answer_object(prompts[group[row]], masks, row, image, *networks_, options);
    }
    answer.timing.postprocess += watch.lap_ms();
  }
  answer_phrases(embedding, prompts, *networks_, options, answer);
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
