#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "models/common/model.h"
#include "models/sam/processing.h"
#include "models/sam/prompt.h"

namespace tapetum {

namespace sam {
inline constexpr std::string_view kEncoderRole = "image-encoder";
inline constexpr std::string_view kDecoderRole = "prompt-decoder";
}  // namespace sam

/// An image encoder and a prompt decoder, whatever they were loaded from. Any number of threads
/// may call them at once.
class SamNetworks : public Model {
 public:
  struct Masks {
    /// float32 [prompts, masks, logits_size, logits_size].
    Tensor logits;
    /// float32 [prompts, masks].
    Tensor scores;
  };

  virtual const sam::Processing& processing() const = 0;
  virtual PromptKinds prompt_kinds() const { return {}; }
  /// How many threads the steps around the networks may use.
  virtual int threads() const = 0;

  /// Takes what Processing::pixels() gives. Only decode() knows what the result means.
  virtual std::vector<Tensor> encode(const Tensor& pixels, const RunOptions& options) const = 0;

  /// The prompts are in pixels of the input. All have as many points, all or none have a box, and
  /// one with a mask_input comes alone.
  virtual Masks decode(std::span<const Tensor> features, std::span<const Prompt> prompts,
                       const RunOptions& options) const = 0;
};

}  // namespace tapetum
