#pragma once

#include <string_view>
#include <vector>

#include "base/json.h"
#include "media/compact_mask.h"
#include "media/regions.h"
#include "models/common/model.h"
#include "models/sam/prompt.h"

namespace tapetum {

struct Instance {
  /// The model's estimate of the mask's IoU with the object or, for a phrase, of a match.
  float score = 0;
  /// At the image's size.
  CompactMask mask;
  /// Around the mask; for a phrase it is the model's own, and may reach past the image.
  Box box;
  int64_t area = 0;
  /// The decoder's own [rows, columns] output, for Prompt::mask_input. Absent unless asked for.
  Tensor logits;
};

/// How the automatic mask generator came by a mask.
struct GridOrigin {
  float stability = 0;
  Region crop;
};

struct PromptResult {
  Prompt prompt;
  /// Best first.
  std::vector<Instance> instances;
  /// For a phrase, how likely the image is to hold any such thing.
  std::optional<float> presence;
  /// Whether `max_instances` left some out.
  bool truncated = false;
  /// Present if the prompt is a click of the generator's.
  std::optional<GridOrigin> origin;
};

/// In milliseconds.
struct Timing {
  /// Reading the image, which only the caller can time.
  double decode = 0;
  double preprocess = 0;
  double forward = 0;
  double postprocess = 0;

  double total() const { return decode + preprocess + forward + postprocess; }
};

struct Segmentation {
  ModelIdentity model;
  int width = 0;
  int height = 0;
  /// The side of the square that the model sees.
  int input_size = 0;
  /// One for each prompt, in their order.
  std::vector<PromptResult> results;
  Timing timing;
  /// Present if any prompt is a phrase.
  std::optional<float> threshold;
  std::vector<std::string> warnings;
};

enum class MaskFormat { kRle, kPng, kPolygon, kNone };

/// Throws InputError unless `name` is "rle", "png", "polygon" or "none".
MaskFormat parse_mask_format(std::string_view name);
std::string_view name_of(MaskFormat format);

/// The one JSON form. Masks are under `mask_rle`, `mask_png` (base64) or `mask_polygons`, and
/// logits, where kept, under `logits`. Encoding the masks counts as post-processing.
Json to_json(const Segmentation& segmentation, MaskFormat format);

}  // namespace tapetum
