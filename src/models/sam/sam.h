#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/limits.h"
#include "media/image.h"
#include "models/common/model.h"
#include "models/sam/everything/options.h"
#include "models/sam/prompt.h"
#include "models/sam/segmentation.h"

namespace tapetum {

class SamNetworks;

/// An encoded image. It never changes, and serves any number of prompts on the model that made it.
struct ImageEmbedding {
  std::weak_ptr<const SamNetworks> maker;
  Size image_size;
  std::vector<Tensor> features;
  Timing timing;
};

struct SegmentOptions {
  /// Gives each of the model's candidates, best first, in place of one mask.
  bool candidates = false;
  /// Keeps each instance's logits.
  bool return_logits = false;
  const Cancellation* cancellation = nullptr;
  /// A phrase's instances score above this. A click or a box always gets its mask.
  float threshold = 0.5F;
  /// For each prompt.
  int max_instances = 50;
  /// If given, of two phrases' instances whose masks have a greater IoU only the better stays.
  std::optional<float> dedupe_iou;
  /// The size that the caller expects the model to see; 0 is any.
  int input_size = 0;

  /// Throws InputError for what would be wrong with any model.
  void check() const;
};

/// Masks from clicks and boxes, by any SAM, and from phrases, by SAM3. Copies share the model, and
/// any number of threads may use it at once.
class Sam {
 public:
  static constexpr std::string_view kDefaultModel = "facebook/sam2.1-hiera-tiny";

  /// A SAM or SAM 2; the catalog's load_sam() takes any kind.
  /// Throws ModelError if the model cannot be loaded, and InputError for bad options.
  static Sam from_pretrained(const ModelOptions& options = {});

  explicit Sam(std::shared_ptr<const SamNetworks> networks);

  const ModelIdentity& identity() const;
  PromptKinds prompt_kinds() const;

  /// Throws the InputError that segment() would on an image of this size.
  void check(std::span<const Prompt> prompts, Size image, const SegmentOptions& options) const;

  /// Does whatever would make the first call slower than the rest.
  void warm_up(const Cancellation* cancellation) const;

  /// The slow half: runs the image encoder.
  std::shared_ptr<const ImageEmbedding> embed(const Image& image,
                                              const Cancellation* cancellation = nullptr) const;

  /// The quick half. One click gives the best of the model's candidates; anything more gives its
  /// single-mask output; a phrase gives all that match. Throws InputError for a bad prompt.
  Segmentation segment(const ImageEmbedding& embedding, std::span<const Prompt> prompts,
                       const SegmentOptions& options = {}) const;

  /// Checks the prompts, then embeds and segments. The timing covers both halves.
  Segmentation segment(const Image& image, std::span<const Prompt> prompts,
                       const SegmentOptions& options = {}) const;

  /// Throws the InputError that segment_everything() would.
  void check(const EverythingOptions& options) const;

  /// Every object that a grid of clicks finds, best first, each as the result of its click. One of
  /// `image` and its `embedding` may be null, but crops need the image.
  Segmentation segment_everything(const Image* image, const ImageEmbedding* embedding,
                                  const EverythingOptions& options,
                                  const Cancellation* cancellation = nullptr) const;

 private:
  void check_maker(const ImageEmbedding& embedding) const;

  std::shared_ptr<const SamNetworks> networks_;
};

}  // namespace tapetum
