#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "media/space/birds_eye.h"
#include "models/ptv3/result.h"

namespace tapetum::ptv3 {
namespace {

constexpr Rgb kUnlabelled = {84, 84, 84};
/// For a package without a palette: bright for road users and muted for their surroundings.
constexpr std::array<Rgb, 15> kOwnColours = {{{66, 165, 255},
                                              {171, 113, 255},
                                              {255, 122, 214},
                                              {0, 229, 214},
                                              {255, 72, 72},
                                              {255, 145, 0},
                                              {255, 214, 0},
                                              {188, 143, 96},
                                              {104, 112, 140},
                                              {146, 128, 112},
                                              {76, 175, 80},
                                              {214, 196, 158},
                                              {240, 255, 130},
                                              {132, 168, 168},
                                              {230, 230, 230}}};

/// Ten metres at a time, until all but a few strays are in view.
double fitting_range(const Tensor& points) {
  std::vector<float> reaches;
  const float* point = points.data<float>();
  for (int64_t row = 0; row < points.dim(0); ++row, point += 4) {
    if (std::isfinite(point[0]) && std::isfinite(point[1]))
      reaches.push_back(std::max(std::abs(point[0]), std::abs(point[1])));
  }
  if (reaches.empty()) return 50;
  const auto most = reaches.begin() + std::ssize(reaches) * 99 / 100;
  std::nth_element(reaches.begin(), most, reaches.end());
  return std::clamp(std::ceil(*most / 10.0) * 10, 10.0, 130.0);
}

/// A box has the colour of the points of the same name.
int point_label_of(const Package& package, const Detection& detection) {
  const auto& names = package.point_classes;
  const auto found =
      std::find(names.begin(), names.end(), to_lower(package.box_classes[detection.label_id]));
  return found == names.end() ? kInvalid : static_cast<int>(found - names.begin());
}

}  // namespace

Rgb colour_of(const Package& package, int label) {
  if (label >= std::ssize(package.point_classes)) return kUnlabelled;
  return package.palette.empty() ? kOwnColours[label % kOwnColours.size()] : package.palette[label];
}

Image render_bev(const Result& result, double range, int side) {
  if (!(range == 0 || (range >= 1 && range <= 1000))) {
    fail<InputError>("the picture's range must be from 1 to 1000 metres, not {}", range);
  }
  if (side < 64 || side > 8192)
    fail<InputError>("the picture's size must be from 64 to 8192, not {}", side);
  if (range == 0) range = fitting_range(result.points);
  const Package& package = *result.package;
  BirdsEye view(range, side);
  view.range_rings(range > 150 ? 100 : range > 60 ? 25 : range > 20 ? 10 : 5);

  // Obstacles go over the ground that they stand on.
  const float* const points = result.points.data<float>();
  const uint8_t* const labels = result.label_ids.data<uint8_t>();
  const bool* const kept = result.filter_keep.data<bool>();
  for (const bool obstacles : {false, true}) {
    for (int64_t row = 0; row < result.label_ids.count(); ++row) {
      if ((kept[row] && labels[row] != kInvalid) != obstacles) continue;
      view.point(points[4 * row], points[4 * row + 1], colour_of(package, labels[row]),
                 std::max(1, side / 600));
    }
  }
  auto shown = count_labels(result);
  for (const Detection& detection : result.detections.value_or(std::vector<Detection>())) {
    const int label = point_label_of(package, detection);
    view.box(detection.box, label == kInvalid ? kWhite : colour_of(package, label));
    if (label != kInvalid) ++shown[label];
  }
  view.vehicle();

  std::vector<LegendEntry> legend;
  for (int label = 0; label < std::ssize(package.point_classes); ++label) {
    if (shown[label] > 0)
      legend.push_back({package.point_classes[label], colour_of(package, label)});
  }
  if (shown[kInvalid] > 0) legend.push_back({"outside the crop", kUnlabelled});
  view.legend(legend);
  if (!result.rejected.empty()) view.text(range / 4, 0, "too few voxels", kWhite);
  return view.image();
}

}  // namespace tapetum::ptv3
