#pragma once

#include <mutex>
#include <optional>

#include "facade/ready_model.h"
#include "models/sam/sam.h"

namespace tapetum {

class ReadySam : public ReadyModel {
 public:
  explicit ReadySam(const LoadRequest& request);

  const Sam& sam() const { return *sam_; }
  /// As Sam's, but SAM3, which takes many seconds, keeps the last image's embedding.
  std::shared_ptr<const ImageEmbedding> embed(const Image& image,
                                              const Cancellation* cancellation) const;
  Segmentation segment(const Image& image, std::span<const Prompt> prompts,
                       const SegmentOptions& options) const;
  /// The answer where there is nothing to ask, as when a detector has found no boxes.
  Segmentation nothing_in(Size image) const;
  int logits_size() const { return logits_size_; }

 protected:
  ReadySam(const LoadRequest& request, const char* variable, std::string_view default_model);

 private:
  /// Null unless it is the last image.
  std::shared_ptr<const ImageEmbedding> recall(const Image& image) const;
  void rehearse(const Cancellation* cancellation) const override;

  std::optional<Sam> sam_;
  int input_size_;
  int logits_size_;
  mutable std::mutex mutex_;
  mutable Image last_image_;
  mutable std::shared_ptr<const ImageEmbedding> last_embedding_;
};

/// The same, with SAM3's defaults. Throws ModelError for a model that takes no phrases.
class ReadySam3 final : public ReadySam {
 public:
  explicit ReadySam3(const LoadRequest& request);
};

/// Every instance's mask, a byte for each pixel, end to end.
struct MaskStack {
  std::shared_ptr<const uint8_t> pixels;
  int64_t count = 0;
};

MaskStack stack_masks(const Segmentation& segmentation);

/// A list in COCO's format for results, with compressed RLE: one record for each mask.
Json coco_records(const Segmentation& segmentation, int64_t image_id, int64_t category_id);

}  // namespace tapetum
