#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/tensor.h"
#include "media/mask.h"

namespace tapetum {

struct Click {
  float x = 0;
  float y = 0;
  /// Label 1: the pixel belongs to the object. Label 0: it does not.
  bool foreground = true;

  bool operator==(const Click&) const = default;
};

/// One object, in pixels of the upright image. It needs a point or a box.
struct Prompt {
  std::vector<Click> points;
  std::optional<Box> box;
  /// An earlier Instance's logits, to refine its mask. May be absent.
  Tensor mask_input;
};

/// What a model takes besides points.
struct PromptKinds {
  bool boxes = true;
  bool masks = true;
};

inline constexpr size_t kMostPrompts = 1024;
inline constexpr size_t kMostPointsPerPrompt = 256;

/// Throws InputError, naming the prompt, for whatever is wrong on any image.
void check_prompts(std::span<const Prompt> prompts);
/// The same, and also for a point outside the image or a box that misses it.
void check_prompts(std::span<const Prompt> prompts, int width, int height);

/// Reads and checks a list of {"points": [[x, y], ...], "labels": [...], "box": [x0, y0, x1, y1],
/// "mask_input": [[...], ...]}. Throws InputError, naming `source` and the field.
std::vector<Prompt> prompts_from_json(const Json& list, std::string_view source);

/// As prompts_from_json reads it, without the bulky `mask_input`.
Json to_json(const Prompt& prompt);

}  // namespace tapetum
