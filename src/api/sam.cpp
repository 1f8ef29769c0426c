#include <nlohmann/json.hpp>

#include "api/access.h"
#include "models/sam/drawing.h"

namespace tapetum::v1 {
namespace {

struct Answer {
  tapetum::Segmentation segmentation;
  Image image;
};

struct Embedding {
  Sam sam;
  Image image;
  std::shared_ptr<const ImageEmbedding> features;
};

/// Keeps the model alive until the call is over.
std::shared_ptr<ReadySam> engine_of(const Sam& sam) {
  auto ready = std::dynamic_pointer_cast<ReadySam>(Access::open(sam));
  if (!ready) throw InputError("this Sam has been given another kind of model");
  return ready;
}

std::vector<tapetum::Prompt> engine_prompts(const std::vector<Prompt>& prompts) {
  std::vector<tapetum::Prompt> converted;
  for (const auto& [points, box, mask_input] : prompts) {
    tapetum::Prompt& prompt = converted.emplace_back();
    for (const auto& [x, y, label] : points) {
      if (label != 0 && label != 1) {
        fail<InputError>("a point's label must be 1 (object) or 0 (background), not {}", label);
      }
      prompt.points.push_back({x, y, label == 1});
    }
    if (box) prompt.box = {box->x0, box->y0, box->x1, box->y1};
    // The result keeps its prompts for longer than the caller may.
    if (mask_input) prompt.mask_input = Access::open(mask_input).clone();
  }
  return converted;
}

tapetum::SegmentOptions engine_options(const SegmentOptions& options) {
  return {options.candidates, options.return_logits, Access::open(options.cancellation)};
}

std::vector<tapetum::Prompt> engine_prompts(const std::vector<Phrase>& phrases) {
  std::vector<tapetum::Prompt> converted;
  for (const Phrase& given : phrases) {
    tapetum::Phrase phrase{given.text, {}, given.threshold};
    for (const auto& [box, label] : given.examples) {
      if (label != 0 && label != 1) {
        fail<InputError>("an example's label must be 1 (find) or 0 (leave out), not {}", label);
      }
      phrase.examples.push_back({{box.x0, box.y0, box.x1, box.y1}, label == 1});
    }
    converted.push_back({.phrase = std::move(phrase)});
  }
  return converted;
}

tapetum::SegmentOptions engine_options(const FindOptions& options) {
  return {.return_logits = options.return_logits,
          .cancellation = Access::open(options.cancellation),
          .threshold = options.threshold,
          .max_instances = options.max_instances,
          .dedupe_iou = options.dedupe_iou};
}

/// `features` is the embedding of `image`, or null.
template <class Asked, class Options>
Segmentation segment_with(const Sam& sam, const ImageEmbedding* features, const Image& image,
                          const std::vector<Asked>& asked, const Options& given) {
  const auto engine = engine_of(sam);
  const tapetum::Image& pixels = Access::open(image);
  if (asked.empty()) return Access::publish(engine->nothing_in(pixels.size()), image);
  const std::vector<tapetum::Prompt> prompts = engine_prompts(asked);
  const tapetum::SegmentOptions options = engine_options(given);
  return Access::publish(features != nullptr ? engine->sam().segment(*features, prompts, options)
                                             : engine->segment(pixels, prompts, options),
                         image);
}

}  // namespace

Segmentation Access::publish(tapetum::Segmentation segmentation, const Image& image) {
  const auto answer = std::make_shared<const Answer>(Answer{std::move(segmentation), image});
  Segmentation published;
  published.answer_ = answer;
  const std::vector<PromptResult>& results = answer->segmentation.results;
  const MaskStack stack = stack_masks(answer->segmentation);
  for (size_t i = 0; i < results.size(); ++i) {
    for (const auto& [score, mask, box, area, logits] : results[i].instances) {
      const size_t start = published.instances_.size() * mask.height * mask.width;
      published.instances_.push_back({i, score, Box{box.x0, box.y0, box.x1, box.y1}, area,
                                      tensor(tapetum::DType::kBool, {mask.height, mask.width},
                                             stack.pixels.get() + start, stack.pixels),
                                      publish(logits)});
    }
  }
  return published;
}

EmbeddedImage Access::publish(const Sam& sam, const Image& image,
                              std::shared_ptr<const ImageEmbedding> features) {
  EmbeddedImage published;
  published.embedding_ =
      std::make_shared<const Embedding>(Embedding{sam, image, std::move(features)});
  return published;
}

Sam Access::sam_of(std::shared_ptr<ReadySam> ready) {
  Sam sam;
  adopt(sam, std::move(ready));
  return sam;
}

const tapetum::Segmentation& Access::open(const Segmentation& segmentation) {
  return hidden<Answer>(segmentation.answer_).segmentation;
}

Image Segmentation::plot(std::string_view kind) const try {
  const auto& [segmentation, image] = Access::hidden<Answer>(answer_);
  return Access::publish(draw(parse_drawing("kind", kind), Access::open(image), segmentation));
} catch (...) {
  rethrow_publicly();
}

std::string Segmentation::to_json(std::string_view mask_format) const try {
  const tapetum::Segmentation& segmentation = Access::hidden<Answer>(answer_).segmentation;
  return dump_json(tapetum::to_json(segmentation, parse_mask_format(mask_format)));
} catch (...) {
  rethrow_publicly();
}

std::string Segmentation::to_coco(int64_t image_id, int64_t category_id) const {
  return dump_json(
      coco_records(Access::hidden<Answer>(answer_).segmentation, image_id, category_id));
}

Segmentation EmbeddedImage::operator()(const std::vector<Prompt>& prompts,
                                       const SegmentOptions& options) const try {
  const auto& [sam, image, features] = Access::hidden<Embedding>(embedding_);
  return segment_with(sam, features.get(), image, prompts, options);
} catch (...) {
  rethrow_publicly();
}

Sam Sam::from_pretrained(const std::string& model_id, const LoadOptions& options) try {
  Sam sam = Access::sam_of(std::make_shared<ReadySam>(request_for(model_id, options)));
  if (options.warmup) sam.warmup(options.cancellation);
  return sam;
} catch (...) {
  rethrow_publicly();
}

Segmentation Sam::operator()(const Image& image, const std::vector<Prompt>& prompts,
                             const SegmentOptions& options) const try {
  return segment_with(*this, nullptr, image, prompts, options);
} catch (...) {
  rethrow_publicly();
}

EmbeddedImage Sam::embed(const Image& image, const Cancellation& cancellation) const try {
  return Access::publish(*this, image,
                         engine_of(*this)->embed(Access::open(image), Access::open(cancellation)));
} catch (...) {
  rethrow_publicly();
}

std::vector<float> Matches::presence() const {
  std::vector<float> each;
  for (const auto& result : Access::open(*this).results) each.push_back(result.presence.value());
  return each;
}

std::vector<bool> Matches::truncated() const {
  std::vector<bool> each;
  for (const auto& result : Access::open(*this).results) each.push_back(result.truncated);
  return each;
}

std::vector<std::string> Matches::warnings() const { return Access::open(*this).warnings; }

Matches Sam3Image::find(const std::vector<Phrase>& phrases, const FindOptions& options) const try {
  const auto& [sam, image, features] = Access::hidden<Embedding>(Access::open(*this));
  return Access::matches(segment_with(sam, features.get(), image, phrases, options));
} catch (...) {
  rethrow_publicly();
}

Sam3 Sam3::from_pretrained(const std::string& model_id, const LoadOptions& options) try {
  Sam3 sam(Access::sam_of(std::make_shared<ReadySam3>(request_for(model_id, options))));
  if (options.warmup) sam.warmup(options.cancellation);
  return sam;
} catch (...) {
  rethrow_publicly();
}

Matches Sam3::find(const Image& image, const std::vector<Phrase>& phrases,
                   const FindOptions& options) const try {
  return Access::matches(segment_with(*this, nullptr, image, phrases, options));
} catch (...) {
  rethrow_publicly();
}

Sam3Image Sam3::embed(const Image& image, const Cancellation& cancellation) const {
  return Access::for_phrases(Sam::embed(image, cancellation));
}

}  // namespace tapetum::v1
