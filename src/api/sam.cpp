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

/// `subject` is the engine's form of `image`, or its embedding.
template <class Subject>
Segmentation segment_with(const Sam& sam, const Subject& subject, const Image& image,
                          const std::vector<Prompt>& prompts, const SegmentOptions& options) {
  const auto engine = engine_of(sam);
  if (prompts.empty())
    return Access::publish(engine->nothing_in(Access::open(image).size()), image);
  return Access::publish(
      engine->sam().segment(subject, engine_prompts(prompts), engine_options(options)), image);
}

}  // namespace

Segmentation Access::publish(tapetum::Segmentation segmentation, const Image& image) {
  const auto answer = std::make_shared<const Answer>(Answer{std::move(segmentation), image});
  Segmentation published;
  published.answer_ = answer;
  const std::vector<PromptResult>& results = answer->segmentation.results;
  for (size_t i = 0; i < results.size(); ++i) {
    for (const auto& [score, mask, box, area, logits] : results[i].instances) {
      published.instances_.push_back(
          {i, score, Box{box.x0, box.y0, box.x1, box.y1}, area,
           tensor(tapetum::DType::kBool, {mask.height, mask.width}, mask.pixels.data(), answer),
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
  return segment_with(sam, *features, image, prompts, options);
} catch (...) {
  rethrow_publicly();
}

Sam Sam::from_pretrained(const std::string& model_id, const LoadOptions& options) try {
  Sam sam;
  Access::adopt(sam, std::make_shared<ReadySam>(request_for(model_id, options)));
  if (options.warmup) sam.warmup(options.cancellation);
  return sam;
} catch (...) {
  rethrow_publicly();
}

Segmentation Sam::operator()(const Image& image, const std::vector<Prompt>& prompts,
                             const SegmentOptions& options) const try {
  return segment_with(*this, Access::open(image), image, prompts, options);
} catch (...) {
  rethrow_publicly();
}

EmbeddedImage Sam::embed(const Image& image, const Cancellation& cancellation) const try {
  return Access::publish(
      *this, image, engine_of(*this)->sam().embed(Access::open(image), Access::open(cancellation)));
} catch (...) {
  rethrow_publicly();
}

}  // namespace tapetum::v1
