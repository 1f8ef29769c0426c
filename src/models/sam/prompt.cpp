#include "models/sam/prompt.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace tapetum {
namespace {

std::string text_of(const Click& point) { return fmt::format("point {},{}", point.x, point.y); }

std::string text_of(const Box& box) {
  return fmt::format("box {},{},{},{}", box.x0, box.y0, box.x1, box.y1);
}

bool all_finite(std::span<const float> numbers) {
  return std::all_of(numbers.begin(), numbers.end(), [](float x) { return std::isfinite(x); });
}

void check_box(const Box& box) {
  if (!all_finite(std::array{box.x0, box.y0, box.x1, box.y1})) {
    fail<InputError>("{} must be made of finite numbers", text_of(box));
  }
  if (box.x1 <= box.x0 || box.y1 <= box.y0) {
    fail<InputError>(
        "{} is {}; give its left, top, right and bottom (X0,Y0,X1,Y1), not a width and height",
        text_of(box), box.x1 < box.x0 || box.y1 < box.y0 ? "reversed" : "empty");
  }
}

void check_mask_input(const Tensor& logits) {
  if (logits.dtype() != DType::kFloat32 || logits.rank() != 2) {
    fail<InputError>("mask_input must be float32 rows and columns of logits, but is {}",
                     describe(logits));
  }
  if (!all_finite(logits.values<float>())) {
    fail<InputError>("mask_input must be made of finite numbers");
  }
}

void check_phrase(const Phrase& phrase) {
  if (phrase.text ? trim(*phrase.text).empty() : phrase.examples.empty()) {
    fail<InputError>("the text is empty; name what to find, as in \"red car\"");
  }
  if (phrase.text && phrase.text->size() > kMostPhraseBytes) {
    fail<InputError>("the text has {} bytes, and the limit is {}; give a short noun phrase",
                     phrase.text->size(), kMostPhraseBytes);
  }
  if (phrase.examples.size() > kMostExamples) {
    fail<InputError>("{} example boxes are too many; the limit is {}", phrase.examples.size(),
                     kMostExamples);
  }
  for (const Example& example : phrase.examples) check_box(example.box);
  if (phrase.threshold) check_fraction("threshold", *phrase.threshold);
}

void check_alone(const Prompt& prompt) {
  if (prompt.phrase) {
    if (!prompt.points.empty() || prompt.box || prompt.mask_input) {
      fail<InputError>(
          "text finds every such object, but points and a box pick one; make them two prompts, or "
          "give example boxes with the text");
    }
    return check_phrase(*prompt.phrase);
  }
  if (prompt.points.empty() && !prompt.box) fail<InputError>("a prompt needs a point or a box");
  if (prompt.points.size() > kMostPointsPerPrompt) {
    fail<InputError>("{} points are too many for one object; the limit is {}", prompt.points.size(),
                     kMostPointsPerPrompt);
  }
  for (const Click& point : prompt.points) {
    if (!all_finite(std::array{point.x, point.y})) {
      fail<InputError>("{} must be made of finite numbers", text_of(point));
    }
  }
  if (prompt.box) check_box(*prompt.box);
  if (prompt.mask_input) check_mask_input(prompt.mask_input);
}

void check_inside(const Prompt& prompt, int width, int height) {
  const auto refuse = [&](const std::string& what) {
    fail<InputError>(
        "{} is outside the {}x{} image; give X from 0 to {} and Y from 0 to {}, counted from the "
        "top left of the upright picture",
        what, width, height, width - 1, height - 1);
  };
  for (const Click& point : prompt.points) {
    if (point.x < 0 || point.y < 0 || point.x >= width || point.y >= height) refuse(text_of(point));
  }
  const auto check_meets = [&](const Box& box) {
    if (box.x1 <= 0 || box.y1 <= 0 || box.x0 >= width || box.y0 >= height) refuse(text_of(box));
  };
  if (prompt.box) check_meets(*prompt.box);
  if (!prompt.phrase) return;
  for (const Example& example : prompt.phrase->examples) check_meets(example.box);
}

/// Says which prompt was at fault, if there are several.
template <class Check>
void check_each(std::span<const Prompt> prompts, const Check& check) {
  for (size_t i = 0; i < prompts.size(); ++i) {
    try {
      check(prompts[i]);
    } catch (const InputError& error) {
      if (prompts.size() == 1) throw;
      fail<InputError>("prompt {}: {}", i + 1, error.what());
    }
  }
}

}  // namespace

size_t count_phrases(std::span<const Prompt> prompts) {
  return std::count_if(prompts.begin(), prompts.end(),
                       [](const Prompt& prompt) { return prompt.phrase.has_value(); });
}

void check_fraction(std::string_view field, double number) {
  if (!(number >= 0 && number <= 1))
    fail<InputError>("{} must be from 0 to 1, not {:g}", field, number);
}

void check_prompts(std::span<const Prompt> prompts) {
  if (prompts.empty()) fail<InputError>("there are no prompts; give a point, a box or text");
  if (prompts.size() > kMostPrompts) {
    fail<InputError>("{} prompts are too many for one request; the limit is {}", prompts.size(),
                     kMostPrompts);
  }
  if (count_phrases(prompts) > kMostPhrases) {
    fail<InputError>("{} text prompts are too many for one request; the limit is {}",
                     count_phrases(prompts), kMostPhrases);
  }
  check_each(prompts, check_alone);
}

void check_prompts(std::span<const Prompt> prompts, int width, int height) {
  check_prompts(prompts);
  check_each(prompts, [&](const Prompt& prompt) { check_inside(prompt, width, height); });
}

}  // namespace tapetum
