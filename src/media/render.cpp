#include "media/render.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numbers>

#include "media/colour.h"
#include "media/polygons.h"
#include "media/space/lettering.h"
#include "media/stroke.h"

namespace tapetum {
namespace {

constexpr uint8_t kTintOpacity = 110;
constexpr uint8_t kShadowOpacity = 110;
constexpr Rgb kPositiveColour = {22, 163, 74};
constexpr Rgb kNegativeColour = {220, 38, 38};

/// Steps round the hue circle by the golden angle from azure, so any number of masks stay distinct.
Rgb mask_colour(size_t index) {
  constexpr double kFirstHue = 0.58;
  constexpr double kSaturation = 0.9;
  const double sixths = 6 * (kFirstHue + static_cast<double>(index) / std::numbers::phi);
  const auto channel = [&](double phase) {
    const double place = std::fmod(sixths + phase, 6);
    const double absence = std::clamp(std::min(place, 4 - place), 0.0, 1.0);
    return static_cast<uint8_t>(255 * (1 - kSaturation * absence));
  };
  return {channel(5), channel(3), channel(1)};
}

/// Chosen so that lines look the same whenever the whole picture is shown at one size.
float line_width(const Image& image) {
  const float mean_side = std::sqrt(static_cast<float>(image.width) * image.height);
  return std::max(mean_side / 330, 1.4F);
}

void tint(Image& image, const CompactMask& mask, const Rgb& colour) {
  for (const auto& [y, begin, end] : mask.stretches) {
    for (int x = begin; x < end; ++x) blend_pixel(image.row(y) + 3 * x, colour, kTintOpacity);
  }
}

/// Cuts every corner by half a pixel, which turns stairs into slopes.
void add_smoothed(const Ring& ring, std::vector<Segment>& segments) {
  const auto half_step = [](int from, int to) { return 0.5F * std::clamp(to - from, -1, 1); };
  const auto shortened_side = [&](size_t index) {
    const Vertex& from = ring[index % ring.size()];
    const Vertex& to = ring[(index + 1) % ring.size()];
    const float dx = half_step(from.x, to.x);
    const float dy = half_step(from.y, to.y);
    return Segment{from.x + dx, from.y + dy, to.x - dx, to.y - dy};
  };
  for (size_t index = 0; index < ring.size(); ++index) {
    const Segment side = shortened_side(index);
    const Segment next = shortened_side(index + 1);
    segments.push_back(side);
    segments.push_back({side.x1, side.y1, next.x0, next.y0});
  }
}

void draw_outline(Image& image, const Mask& mask, Rgb colour) {
  std::vector<Segment> segments;
  for (const Polygon& polygon : trace_polygons(mask)) {
    add_smoothed(polygon.outline, segments);
    for (const Ring& hole : polygon.holes) add_smoothed(hole, segments);
  }
  const float width = line_width(image);
  stroke(image, segments, {2.2F * width, colour});
  blend_pixel(colour.data(), kWhite, 215);
  stroke(image, segments, {width, colour});
}

void draw_box(Image& image, const Box& box) {
  const auto [x0, y0, x1, y1] = box;
  const std::array<Segment, 4> sides = {
      {{x0, y0, x1, y0}, {x1, y0, x1, y1}, {x1, y1, x0, y1}, {x0, y1, x0, y0}}};
  const float width = line_width(image);
  stroke(image, sides, {2.4F * width, kBlack, kShadowOpacity});
  stroke(image, sides, {1.2F * width, kWhite});
}

void draw_caption(Image& image, const std::string& text, const Box& box, Rgb colour) {
  const float height = std::max(5 * line_width(image), 9.0F);
  const float width = text_width(text, height);
  const float left = std::max(std::min(box.x0 + height, image.width - width - height), height);
  const float middle = std::max(box.y0, height);
  const std::array<Segment, 1> plate = {{{left, middle, left + width, middle}}};
  blend_pixel(colour.data(), kBlack, 120);
  stroke(image, plate, {1.9F * height, colour});
  draw_text(image, text, left, middle - height / 2, height, kWhite);
}

/// A plus or a minus on a disc, so that colour is not all that tells them apart.
void draw_point(Image& image, const PointMarker& point) {
  const float width = line_width(image);
  const float x = point.x + 0.5F;
  const float y = point.y + 0.5F;
  const std::array<Segment, 1> centre = {{{x, y, x, y}}};
  stroke(image, centre, {13 * width, kBlack, kShadowOpacity});
  stroke(image, centre, {12 * width, kWhite});
  stroke(image, centre, {9.6F * width, point.positive ? kPositiveColour : kNegativeColour});
  const float arm = 2.3F * width;
  const std::array<Segment, 2> plus = {{{x - arm, y, x + arm, y}, {x, y - arm, x, y + arm}}};
  stroke(image, std::span(plus).first(point.positive ? 2 : 1), {1.2F * width, kWhite});
}

}  // namespace

Image render_mask(const Mask& mask) {
  Image image{mask.width, mask.height, 1, mask.pixels};
  for (uint8_t& pixel : image.pixels) pixel = pixel != 0 ? 255 : 0;
  return image;
}

Image render_cutout(const Image& image, const Mask& mask) {
  validate_rgb(image);
  expect_size(mask, image.size());
  Image cutout = Image::blank(image.size(), 4);
  for (size_t i = 0; i < mask.pixels.size(); ++i) {
    if (mask.pixels[i] == 0) continue;
    std::memcpy(&cutout.pixels[i * 4], &image.pixels[i * 3], 3);
    cutout.pixels[i * 4 + 3] = 255;
  }
  return cutout;
}

Image render_overlay(Image image, std::span<const CompactMask> masks, const Markers& markers) {
  validate_rgb(image);
  for (const CompactMask& mask : masks) expect_size({mask.width, mask.height}, image.size());
  for (size_t i = 0; i < masks.size(); ++i) tint(image, masks[i], mask_colour(i));
  for (size_t i = 0; i < masks.size(); ++i) draw_outline(image, masks[i].dense(), mask_colour(i));
  for (const Box& box : markers.boxes) draw_box(image, box);
  for (const auto& [mask, text] : markers.captions) {
    if (masks[mask].stretches.empty()) continue;
    draw_caption(image, text, bounding_box(masks[mask]), mask_colour(mask));
  }
  for (const PointMarker& point : markers.points) draw_point(image, point);
  return image;
}

}  // namespace tapetum
