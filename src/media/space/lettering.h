#pragma once

#include <string_view>

#include "media/colour.h"
#include "media/image.h"

namespace tapetum {

/// How wide `draw_text` makes the text, in pixels.
float text_width(std::string_view text, float height);

/// Writes one line of capitals, `height` pixels tall, from (left, top) on an RGB image. Letters,
/// digits and .,:-+/%()_ have shapes; anything else leaves a gap.
void draw_text(Image& image, std::string_view text, float left, float top, float height,
               const Rgb& colour);

}  // namespace tapetum
