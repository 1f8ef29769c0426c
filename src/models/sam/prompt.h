#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/limits.h"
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

/// A box around one of the things to find or, if not `positive`, around one to leave out.
struct Example {
  Box box;
  bool positive = true;

  bool operator==(const Example&) const = default;
};

/// Every object of some kind. It needs words or an example.
struct Phrase {
  std::optional<std::string> text;
  std::vector<Example> examples;
  /// In place of the request's.
  std::optional<float> threshold;

  bool operator==(const Phrase&) const = default;
};

/// In pixels of the upright image: one object, which needs a point or a box, or else a phrase.
struct Prompt {
  std::vector<Click> points;
  std::optional<Box> box;
  /// An earlier Instance's logits, to refine its mask. May be absent.
  Tensor mask_input;
  std::optional<Phrase> phrase;
};

/// What a model takes.
struct PromptKinds {
  bool boxes = true;
  bool masks = true;
  bool points = true;
  bool phrases = false;
};

size_t count_phrases(std::span<const Prompt> prompts);
/// Throws InputError, naming `field`, unless the number is from 0 to 1.
void check_fraction(std::string_view field, double number);

/// Throws InputError, naming the prompt, for whatever is wrong on any image.
void check_prompts(std::span<const Prompt> prompts);
/// The same, and also for a point outside the image or a box that misses it.
void check_prompts(std::span<const Prompt> prompts, int width, int height);

/// Reads and checks a list of {"points": [[x, y], ...], "labels": [...], "box": [x0, y0, x1, y1],
/// "mask_input": [[...], ...]}, of strings, and of {"text", "example_boxes", "example_labels",
/// "threshold"}. Throws InputError, naming `source` and the field.
std::vector<Prompt> prompts_from_json(const Json& list, std::string_view source);
/// One of that list, not yet checked.
Prompt prompt_from_json(const Json& item);

/// As prompts_from_json reads it, without the bulky `mask_input`.
Json to_json(const Prompt& prompt);

}  // namespace tapetum
