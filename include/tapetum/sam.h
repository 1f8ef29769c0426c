#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tapetum/image.h"
#include "tapetum/model.h"
#include "tapetum/tensor.h"

namespace tapetum::v1 {

/// A pixel of the upright image, from its top left.
struct Point {
  float x = 0;
  float y = 0;
  /// 1 if it lies on the object, and 0 if it does not.
  int label = 1;
};

/// Left, top, right and bottom, in pixels.
struct Box {
  float x0 = 0;
  float y0 = 0;
  float x1 = 0;
  float y1 = 0;
};

/// One object. It needs a point or a box.
struct Prompt {
  std::vector<Point> points{};
  std::optional<Box> box{};
  /// An earlier Instance's logits, to refine its mask.
  Tensor mask_input{};
};

struct SegmentOptions {
  /// Gives each of the model's candidates, best first, in place of one mask.
  bool candidates = false;
  bool return_logits = false;
  Cancellation cancellation{};
};

struct Instance {
  /// The place of the prompt that it answers.
  size_t prompt_index = 0;
  /// The model's estimate of the mask's IoU with the object or, for a phrase, of a match.
  float score = 0;
  Box box;
  int64_t area = 0;
  /// bool [height, width].
  Tensor mask;
  /// Absent without `return_logits`.
  Tensor logits;
};

class TAPETUM_API Segmentation {
 public:
  /// In the prompts' order.
  const std::vector<Instance>& instances() const& { return instances_; }
  /// A temporary gives a copy, so that a loop over it is safe.
  std::vector<Instance> instances() const&& { return instances_; }

  /// Draws each prompt's best mask: an "overlay", a "cutout" or a "mask".
  Image plot(std::string_view kind = "overlay") const;
  /// As `tapetum segment --json` prints it, with masks as "png", "rle", "polygon" or "none".
  std::string to_json(std::string_view mask_format = "png") const;
  /// A JSON list in COCO's format for results.
  std::string to_coco(int64_t image_id = 0, int64_t category_id = 1) const;

 private:
  friend Access;
  Segmentation() = default;

  std::vector<Instance> instances_;
  std::shared_ptr<const void> answer_;
};

/// An encoded image, on which every prompt is quick. It keeps its model until that is closed.
class TAPETUM_API EmbeddedImage {
 public:
  Segmentation operator()(const std::vector<Prompt>& prompts,
                          const SegmentOptions& options = {}) const;

 private:
  friend Access;
  EmbeddedImage() = default;

  std::shared_ptr<const void> embedding_;
};

/// Masks from clicks and boxes, by SAM, SAM 2 or SlimSAM.
class TAPETUM_API Sam : public Model {
 public:
  /// `model_id` is a hub id or a folder; empty means facebook/sam2.1-hiera-tiny. `weights_dir`, and
  /// then SAM_WEIGHTS_DIR, take its place. Throws ModelError if the model cannot be loaded.
  static Sam from_pretrained(const std::string& model_id = {}, const LoadOptions& options = {});

  /// Gives a mask for each prompt, and none for none. Throws InputError for a bad one.
  Segmentation operator()(const Image& image, const std::vector<Prompt>& prompts,
                          const SegmentOptions& options = {}) const;
  /// Does the slow half of that once.
  EmbeddedImage embed(const Image& image, const Cancellation& cancellation = {}) const;

 private:
  friend Access;
  Sam() = default;
};

}  // namespace tapetum::v1
