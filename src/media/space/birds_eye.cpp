#include "media/space/birds_eye.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "base/error.h"
#include "media/space/lettering.h"

namespace tapetum {
namespace {

constexpr Rgb kGroundColour = {16, 19, 26};
constexpr Rgb kRingColour = {58, 65, 80};
constexpr Rgb kRingLabelColour = {130, 139, 156};
constexpr float kLetterUnits = 10;

void fill_rectangle(Image& image, int left, int top, int width, int height, const Rgb& colour,
                    uint8_t opacity = 255) {
  for (int y = std::max(top, 0); y < std::min(top + height, image.height); ++y) {
    for (int x = std::max(left, 0); x < std::min(left + width, image.width); ++x) {
      blend_pixel(image.row(y) + 3 * x, colour, opacity);
    }
  }
}

}  // namespace

BirdsEye::BirdsEye(double range, int side)
    : image_(Image::blank({side, side})), range_(range), unit_(std::max(side / 1000.0F, 0.8F)) {
  if (!(range > 0) || !std::isfinite(range)) {
    fail<InputError>("a bird's-eye view needs a positive range, not {}", range);
  }
  fill_rectangle(image_, 0, 0, side, side, kGroundColour);
}

std::array<float, 2> BirdsEye::pixel(double x, double y) const {
  const double scale = image_.width / (2 * range_);
  return {static_cast<float>((range_ - y) * scale), static_cast<float>((range_ - x) * scale)};
}

Segment BirdsEye::segment(double x0, double y0, double x1, double y1) const {
  const auto from = pixel(x0, y0);
  const auto to = pixel(x1, y1);
  return {from[0], from[1], to[0], to[1]};
}

void BirdsEye::point(double x, double y, const Rgb& colour, int width) {
  if (!(std::abs(x) <= range_ && std::abs(y) <= range_)) return;
  const auto [column, row] = pixel(x, y);
  const float margin = (width - 1) / 2.0F;
  fill_rectangle(image_, column - margin, row - margin, width, width, colour);
}

void BirdsEye::line(double x0, double y0, double x1, double y1, const Pen& pen) {
  stroke(image_, std::array{segment(x0, y0, x1, y1)}, pen);
}

void BirdsEye::box(const Cuboid& box, const Rgb& colour) {
  const auto corners = box.corners();
  std::array<Segment, 5> lines;
  for (int i = 0; i < 4; ++i) {
    const Vector3& next = corners[(i + 1) % 4];
    lines[i] = segment(corners[i][0], corners[i][1], next[0], next[1]);
  }
  lines[4] = segment(box.centre[0], box.centre[1], (corners[0][0] + corners[3][0]) / 2,
                     (corners[0][1] + corners[3][1]) / 2);
  stroke(image_, lines, {1.8F * unit_, colour});
}

void BirdsEye::range_rings(double step) {
  constexpr int kSides = 180;
  constexpr int kMostRings = 50;
  constexpr double kTurn = 2 * std::numbers::pi / kSides;
  for (int ring = 1; ring <= kMostRings && ring * step < range_ * std::numbers::sqrt2; ++ring) {
    const double radius = ring * step;
    std::vector<Segment> sides(kSides);
    for (int i = 0; i < kSides; ++i) {
      sides[i] = segment(radius * std::cos(i * kTurn), radius * std::sin(i * kTurn),
                         radius * std::cos((i + 1) * kTurn), radius * std::sin((i + 1) * kTurn));
    }
    stroke(image_, sides, {unit_, kRingColour});
    const double diagonal = -radius / std::numbers::sqrt2;
    text(diagonal, diagonal, fmt::format("{:g} m", radius), kRingLabelColour);
  }
}

void BirdsEye::vehicle() {
  const double size = range_ / 60;
  stroke(image_,
         std::array{segment(1.4 * size, 0, -size, size), segment(-size, size, -0.4 * size, 0),
                    segment(-0.4 * size, 0, -size, -size), segment(-size, -size, 1.4 * size, 0)},
         {2 * unit_, kWhite});
}

void BirdsEye::text(double x, double y, std::string_view text, const Rgb& colour) {
  const float height = kLetterUnits * unit_;
  const auto [column, row] = pixel(x, y);
  draw_text(image_, text, column - text_width(text, height) / 2, row - height / 2, height, colour);
}

void BirdsEye::legend(std::span<const LegendEntry> entries) {
  if (entries.empty()) return;
  const float height = kLetterUnits * unit_;
  const float pitch = 2 * height;
  float widest = 0;
  for (const LegendEntry& entry : entries)
    widest = std::max(widest, text_width(entry.name, height));
  fill_rectangle(image_, 0, 0, widest + 4 * height, entries.size() * pitch + height, kGroundColour,
                 220);
  float top = height;
  for (const LegendEntry& entry : entries) {
    fill_rectangle(image_, height, top, height, height, entry.colour);
    draw_text(image_, entry.name, 3 * height, top, height, {220, 224, 232});
    top += pitch;
  }
}

}  // namespace tapetum
