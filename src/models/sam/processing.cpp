#include "models/sam/processing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "media/resize.h"

namespace tapetum::sam {
namespace {

bool is_stable(std::span<const float> logits, const StabilityRule& rule) {
  int64_t sure = 0;
  int64_t possible = 0;
  for (const float logit : logits) {
    sure += logit > rule.delta ? 1 : 0;
    possible += logit > -rule.delta ? 1 : 0;
  }
  return possible == 0 || static_cast<float>(sure) / static_cast<float>(possible) >= rule.threshold;
}

bool is_one_click(const Prompt& prompt) {
  return prompt.points.size() == 1 && !prompt.box && !prompt.mask_input;
}

}  // namespace

Size Processing::content_size(Size image) const {
  if (fit == Fit::kStretch) return {input_size, input_size};
  const double scale = static_cast<double>(input_size) / std::max(image.width, image.height);
  const auto scaled = [&](int side) {
    return std::max(1, static_cast<int>(std::lround(side * scale)));
  };
  return {scaled(image.width), scaled(image.height)};
}

Tensor Processing::pixels(const Image& image, const Workers& workers) const {
  return normalise(resize(image, content_size(image.size()), workers), normalisation,
                   {input_size, input_size}, workers);
}

Prompt Processing::to_input(Prompt prompt, Size image) const {
  const Size content = content_size(image);
  const auto move = [&](float& x, float& y) {
    x = static_cast<float>(std::clamp<double>(x, 0, image.width) * content.width / image.width);
    y = static_cast<float>(std::clamp<double>(y, 0, image.height) * content.height / image.height);
  };
  for (Click& point : prompt.points) move(point.x, point.y);
  if (prompt.box) {
    move(prompt.box->x0, prompt.box->y0);
    move(prompt.box->x1, prompt.box->y1);
  }
  return prompt;
}

MaskGeometry Processing::mask_geometry(Size image) const {
  const Size logits = {logits_size, logits_size};
  if (fit == Fit::kStretch) return {logits, image};
  return {logits, image, {input_size, input_size}, content_size(image)};
}

std::vector<int> Processing::ranked_candidates(std::span<const float> scores) const {
  std::vector<int> places(candidates);
  std::iota(places.begin(), places.end(), static_cast<int>(scores.size()) - candidates);
  std::stable_sort(places.begin(), places.end(),
                   [&](int left, int right) { return scores[left] > scores[right]; });
  return places;
}

int Processing::single_mask(std::span<const float> scores,
                            std::span<const float> first_logits) const {
  const bool has_single_mask = scores.size() > candidates;
  if (has_single_mask && (!stability || is_stable(first_logits, *stability))) return 0;
  return ranked_candidates(scores).front();
}

int Processing::chosen_mask(const Prompt& prompt, std::span<const float> scores,
                            std::span<const float> first_logits) const {
  return is_one_click(prompt) ? ranked_candidates(scores).front()
                              : single_mask(scores, first_logits);
}

}  // namespace tapetum::sam
