#include "facade/ready_sam.h"

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "media/rle.h"
#include "models/catalog/load_sam.h"
#include "models/common/decimal.h"
#include "toolchain/loaded_sam.h"

namespace tapetum {

ReadySam::ReadySam(const LoadRequest& request)
    : ReadySam(request, "SAM_WEIGHTS_DIR", Sam::kDefaultModel) {}

ReadySam3::ReadySam3(const LoadRequest& request)
    : ReadySam(request, "SAM3_WEIGHTS_DIR", sam::kDefaultTextModel) {
  if (!sam().prompt_kinds().phrases) {
    fail<ModelError>("{} is not SAM3; load it as a Sam", quote(sam().identity().name));
  }
}

ReadySam::ReadySam(const LoadRequest& request, const char* variable,
                   std::string_view default_model) {
  const ModelOptions options = resolve_request(request, variable);
  ModelSource source(options, default_model);
  const std::shared_ptr<const SamNetworks> networks = load_sam_networks(source);
  sam_.emplace(networks);
  input_size_ = networks->processing().input_size;
  logits_size_ = networks->processing().logits_size;

  Json kinds = Json::array();
  if (networks->prompt_kinds().points) kinds.push_back("point");
  if (networks->prompt_kinds().boxes) kinds.push_back("box");
  if (networks->prompt_kinds().masks) kinds.push_back("mask");
  if (networks->prompt_kinds().phrases) kinds.push_back("text");
  introduce(options, networks->identity(), source.repository().folder(),
            {{"task", kMaskTask},
             {"input_size", input_size_},
             {"logits_size", logits_size_},
             {"prompt_kinds", kinds}});
}

Segmentation ReadySam::nothing_in(Size image) const {
  return {sam_->identity(), image.width, image.height, input_size_};
}

void ReadySam::rehearse(const Cancellation* cancellation) const { sam_->warm_up(cancellation); }

std::shared_ptr<const ImageEmbedding> ReadySam::recall(const Image& image) const {
  const std::lock_guard lock(mutex_);
  return last_embedding_ && last_image_ == image ? last_embedding_ : nullptr;
}

std::shared_ptr<const ImageEmbedding> ReadySam::embed(const Image& image,
                                                      const Cancellation* cancellation) const {
  if (auto known = recall(image)) return known;
  auto embedding = sam_->embed(image, cancellation);
  if (sam_->prompt_kinds().phrases) {
    const std::lock_guard lock(mutex_);
    last_embedding_ = nullptr;
    last_image_ = image;
    last_embedding_ = embedding;
  }
  return embedding;
}

Segmentation ReadySam::segment(const Image& image, std::span<const Prompt> prompts,
                               const SegmentOptions& options) const {
  if (const auto known = recall(image)) return sam_->segment(*known, prompts, options);
  validate(image);
  sam_->check(prompts, image.size(), options);
  const auto embedding = embed(image, options.cancellation);
  Segmentation answer = sam_->segment(*embedding, prompts, options);
  answer.timing.preprocess += embedding->timing.preprocess;
  answer.timing.forward += embedding->timing.forward;
  return answer;
}

MaskStack stack_masks(const Segmentation& segmentation) {
  MaskStack stack;
  for (const PromptResult& result : segmentation.results)
    stack.count += std::ssize(result.instances);
  const size_t each = static_cast<size_t>(segmentation.width) * segmentation.height;
  // A large block comes from the system as zeros, and only the pages that are painted take memory.
  auto* next = static_cast<uint8_t*>(std::calloc(std::max<int64_t>(stack.count, 1), each));
  if (next == nullptr) throw std::bad_alloc();
  stack.pixels.reset(next, std::free);
  for (const PromptResult& result : segmentation.results) {
    for (const Instance& instance : result.instances) {
      instance.mask.paint(std::exchange(next, next + each));
    }
  }
  return stack;
}

Json coco_records(const Segmentation& segmentation, int64_t image_id, int64_t category_id) {
  Json records = Json::array();
  for (const PromptResult& result : segmentation.results) {
    for (const auto& [score, mask, box, pixels, logits] : result.instances) {
      const Json rle = {{"size", {mask.height, mask.width}},
                        {"counts", compress_rle(encode_rle(mask))}};
      records.push_back({{"image_id", image_id},
                         {"category_id", category_id},
                         {"segmentation", rle},
                         {"bbox", shortest_decimals(std::array{box.x0, box.y0, box.x1 - box.x0,
                                                               box.y1 - box.y0})},
                         {"area", pixels},
                         {"iscrowd", 0},
                         {"score", shortest_decimal(score)}});
    }
  }
  return records;
}

}  // namespace tapetum
