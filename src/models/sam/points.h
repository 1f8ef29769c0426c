#pragma once

#include <vector>

#include "models/sam/modules/prompt_encoder.h"
#include "models/sam/prompt.h"

namespace tapetum::sam {

/// Prompts as the labelled points that decoders take.
struct Points {
  /// x and y of each.
  std::vector<float> coordinates;
  std::vector<int64_t> labels;

  void add(float x, float y, Label label) {
    coordinates.insert(coordinates.end(), {x, y});
    labels.push_back(static_cast<int64_t>(label));
  }

  void add_clicks(const Prompt& prompt) {
    for (const Click& click : prompt.points) {
      add(click.x, click.y, click.foreground ? Label::kForeground : Label::kBackground);
    }
  }

  void add_corners(const Box& box) {
    add(box.x0, box.y0, Label::kTopLeft);
    add(box.x1, box.y1, Label::kBottomRight);
  }

  void add_padding() { add(0, 0, Label::kPadding); }
};

}  // namespace tapetum::sam
