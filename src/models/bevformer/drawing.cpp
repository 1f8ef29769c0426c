#include "models/bevformer/drawing.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "media/resize.h"
#include "media/space/birds_eye.h"
#include "media/space/lettering.h"

namespace tapetum::bevformer {
namespace {

constexpr std::array<Rgb, kClassCount> kClassColours = {{{255, 170, 30},
                                                         {255, 99, 71},
                                                         {200, 150, 110},
                                                         {255, 105, 200},
                                                         {190, 130, 255},
                                                         {190, 200, 215},
                                                         {60, 230, 210},
                                                         {110, 230, 90},
                                                         {70, 165, 255},
                                                         {255, 240, 90}}};

/// Corners as Cuboid::corners numbers them: twelve edges, and a cross on the front.
constexpr int kBoxEdges[][2] = {{0, 1}, {1, 2}, {2, 3}, {3, 0}, {4, 5}, {5, 6}, {6, 7},
                                {7, 4}, {0, 4}, {1, 5}, {2, 6}, {3, 7}, {0, 7}, {3, 4}};

/// The part of an edge that lies in front of the camera. Its ends are projected.
std::optional<Segment> visible_part(Vector3 from, Vector3 to) {
  constexpr double kNearest = 0.2;
  if (from[2] < to[2]) std::swap(from, to);
  if (!(from[2] > kNearest)) return std::nullopt;
  if (to[2] < kNearest) {
    const double share = (from[2] - kNearest) / (from[2] - to[2]);
    for (int i = 0; i < 3; ++i) to[i] = std::lerp(from[i], to[i], share);
  }
  const auto at = [](const Vector3& point, int axis) {
    return static_cast<float>(point[axis] / point[2]);
  };
  return Segment{at(from, 0), at(from, 1), at(to, 0), at(to, 1)};
}

void paste(const Image& part, int left, int top, Image& whole) {
  for (int y = 0; y < part.height; ++y) {
    std::copy_n(part.row(y), part.row_bytes(), whole.row(top + y) + 3 * left);
  }
}

}  // namespace

View parse_view(std::string_view what, std::string_view name) {
  if (name == "all") return View::kAll;
  if (name == "bev") return View::kBirdsEye;
  if (name == "cameras") return View::kImages;
  fail<InputError>("{} must be all, bev or cameras, not {}", what, quote(name));
}

Image draw_birds_eye(std::span<const Detection> objects, int side) {
  const Pose upright = usual_base_from_lidar();
  BirdsEye view(kReach + 2, side);
  view.range_rings(10);
  std::array<int, kClassCount> counts{};
  for (auto object = objects.rbegin(); object != objects.rend(); ++object) {
    const Rgb& colour = kClassColours[object->label_id];
    const Cuboid box = object->box.moved(upright);
    const Vector3 step = multiply(upright.rotation, object->velocity);
    view.line(box.centre[0], box.centre[1], box.centre[0] + step[0], box.centre[1] + step[1],
              {1.2F, colour, 140});
    view.box(box, colour);
    ++counts[object->label_id];
  }
  view.vehicle();
  std::vector<LegendEntry> legend;
  for (int id = 0; id < kClassCount; ++id) {
    if (counts[id] == 0) continue;
    legend.push_back({fmt::format("{} {}", kClasses[id].name, counts[id]), kClassColours[id]});
  }
  view.legend(legend);
  return view.image();
}

Image draw_camera(const Frame& frame, int camera, std::span<const Detection> objects, Size size) {
  Image picture = resize(*frame.images[camera].pixels, size, Workers(1));
  const Projection projection = frame.rig.projection(camera, size);
  const float width = std::max(size.width / 500.0F, 1.0F);
  for (auto object = objects.rbegin(); object != objects.rend(); ++object) {
    std::array<Vector3, 8> corners = object->box.corners();
    for (Vector3& corner : corners) corner = projection(corner);
    std::vector<Segment> edges;
    for (const auto& [from, to] : kBoxEdges) {
      if (const auto part = visible_part(corners[from], corners[to])) edges.push_back(*part);
    }
    stroke(picture, edges, {width, kClassColours[object->label_id]});
  }
  const std::string_view name = kCameraNames[camera];
  const float height = 7 * width;
  const float middle = 1.7F * height;
  stroke(picture, std::array{Segment{middle, middle, middle + text_width(name, height), middle}},
         {2.2F * height, kBlack, 150});
  draw_text(picture, name, middle, middle - height / 2, height, kWhite);
  return picture;
}

Image draw(View view, const Frame& frame, std::span<const Detection> objects) {
  if (view == View::kBirdsEye) return draw_birds_eye(objects);
  constexpr Size kTile = {800, 450};
  constexpr PerCamera<int> kTileOrder = {2, 0, 1, 4, 3, 5};
  const int height = 2 * kTile.height;
  Image sheet = Image::blank({3 * kTile.width + (view == View::kAll ? height : 0), height});
  for (int tile = 0; tile < kCameras; ++tile) {
    paste(draw_camera(frame, kTileOrder[tile], objects, kTile), tile % 3 * kTile.width,
          tile / 3 * kTile.height, sheet);
  }
  if (view == View::kAll) paste(draw_birds_eye(objects, height), 3 * kTile.width, 0, sheet);
  return sheet;
}

}  // namespace tapetum::bevformer
