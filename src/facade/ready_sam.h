#pragma once

#include <optional>

#include "facade/ready_model.h"
#include "models/sam/sam.h"

namespace tapetum {

class ReadySam final : public ReadyModel {
 public:
  explicit ReadySam(const LoadRequest& request);

  const Sam& sam() const { return *sam_; }
  /// The answer where there is nothing to ask, as when a detector has found no boxes.
  Segmentation nothing_in(Size image) const;
  int logits_size() const { return logits_size_; }

 private:
  void rehearse(const Cancellation* cancellation) const override;

  std::optional<Sam> sam_;
  int input_size_;
  int logits_size_;
};

/// A list in COCO's format for results, with compressed RLE: one record for each mask.
Json coco_records(const Segmentation& segmentation, int64_t image_id, int64_t category_id);

}  // namespace tapetum
