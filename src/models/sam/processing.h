#pragma once

#include <optional>
#include <span>
#include <vector>

#include "media/mask_logits.h"
#include "media/normalise.h"
#include "models/sam/prompt.h"

/// The steps around the networks, which are the same wherever the networks come from.
namespace tapetum::sam {

/// How an image is made square.
enum class Fit {
  /// Its longer side fills the input, and zeros fill the rest at the right and below.
  kPad,
  kStretch,
};

/// SAM 2 passes over a single mask whose area depends too much on the threshold.
struct StabilityRule {
  float delta;
  /// The least that the area above +delta may be, as a share of the area above -delta.
  float threshold;
};

struct Processing {
  /// The sides of the encoder's input and of the decoder's masks.
  int input_size = 0;
  int logits_size = 0;
  Fit fit = Fit::kPad;
  Normalisation normalisation;
  /// How many masks the decoder offers for an ambiguous prompt.
  int candidates = 3;
  std::optional<StabilityRule> stability;

  /// The part of the input, at its top left, that an image of this size fills.
  Size content_size(Size image) const;
  /// float32 [1, input_size, input_size, 3].
  Tensor pixels(const Image& image, const Workers& workers) const;
  /// The prompt in pixels of the input, with its box cut to the image.
  Prompt to_input(Prompt prompt, Size image) const;
  MaskGeometry mask_geometry(Size image) const;

  /// The candidates' places among a prompt's masks, best first. They come last, after the
  /// single mask if the decoder has one.
  std::vector<int> ranked_candidates(std::span<const float> scores) const;
  /// The place of the mask for a prompt that is taken to be unambiguous.
  int single_mask(std::span<const float> scores, std::span<const float> first_logits) const;
  /// The place of the one mask that answers `prompt`. `first_logits` are those of place 0.
  int chosen_mask(const Prompt& prompt, std::span<const float> scores,
                  std::span<const float> first_logits) const;
};

}  // namespace tapetum::sam
