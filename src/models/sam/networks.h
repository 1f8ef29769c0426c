#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "models/common/model.h"
#include "models/sam/processing.h"
#include "models/sam/segmentation.h"

namespace tapetum {

namespace sam {
inline constexpr std::string_view kEncoderRole = "image-encoder";
inline constexpr std::string_view kDecoderRole = "prompt-decoder";
inline constexpr std::string_view kDefaultTextModel = "facebook/sam3";
/// A run's memory grows with its prompts, and larger groups are no faster.
inline constexpr size_t kMostPromptsPerRun = 4;
}  // namespace sam

/// An image encoder with a prompt decoder, a detector or both, whatever they were loaded from. Any
/// number of threads may call them at once.
class SamNetworks : public Model {
 public:
  struct Masks {
    /// float32 [prompts, masks, logits_size, logits_size].
    Tensor logits;
    /// float32 [prompts, masks].
    Tensor scores;
  };

  /// What a detector makes of one phrase.
  struct Detections {
    float presence = 0;
    /// One for each of its queries. Boxes are measured in the image's sides.
    std::vector<float> scores;
    std::vector<Box> boxes;
    /// Computes float32 [queries, logits_size, logits_size] for some of them.
    std::function<Tensor(const std::vector<int64_t>& queries, const RunOptions& options)> logits;
  };

  virtual const sam::Processing& processing() const = 0;
  virtual PromptKinds prompt_kinds() const { return {}; }
  /// How many threads the steps around the networks may use.
  virtual int threads() const = 0;
  /// How many calls make the next as quick as any.
  virtual int warm_up_runs() const { return 1; }

  /// Takes what Processing::pixels() gives. Only decode() knows what the result means.
  virtual std::vector<Tensor> encode(const Tensor& pixels, const RunOptions& options) const = 0;

  /// The prompts are in pixels of the input. All have as many points, all or none have a box, and
  /// one with a mask_input comes alone.
  virtual Masks decode(std::span<const Tensor> features, std::span<const Prompt> prompts,
                       const RunOptions& options) const = 0;

  /// A warning about the phrase, or nothing. Throws InputError if it cannot be answered.
  virtual std::string review(const Phrase& phrase) const;
  /// The phrase has passed review(), and its examples are measured in the image's sides.
  virtual Detections detect(std::span<const Tensor> features, const Phrase& phrase,
                            const RunOptions& options) const;
};

namespace sam {

/// Throws InferenceError otherwise.
void expect_finite(std::span<const float> values, const ModelIdentity& model);

/// The mask that one plane of logits gives, with its area and the box around it.
Instance instance_from(const Tensor& logits, Size image, const SamNetworks& networks,
                       const Workers& workers, bool keep_logits);

}  // namespace sam

}  // namespace tapetum
