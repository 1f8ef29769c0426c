#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "media/regions.h"

/// Labelling a folder of photos.
namespace tapetum::annotate {

/// One photo's work, complete enough to send to another machine.
struct Task {
  std::string path;
  std::vector<Box> boxes;
  /// Whether the boxes are measured in the photo's sides, as YOLO's are, or in pixels.
  bool relative = false;
  /// The size that the boxes' file gives the photo.
  std::optional<Size> stated_size;
};

/// One object, in the form that is journalled.
struct Label {
  /// The place of its class. For a box it means nothing: label N belongs to box N.
  int category = 0;
  double score = 0;
  int64_t area = 0;
  Region box;
  /// COCO's compressed runs.
  std::string rle;
};

struct PhotoLabels {
  Size size;
  std::vector<Label> labels;
};

Json to_json(const Task& task);
Task task_from_json(const Json& json);
Json to_json(const PhotoLabels& labels);
PhotoLabels labels_from_json(const Json& json);

/// The part of the mask in the label's box, which is all of its foreground.
Mask boxed_mask(const Label& label, Size photo);
Mask whole_mask(const Label& label, Size photo);

/// x0, y0, x1, y1, ... along pixel edges for each piece, with its holes joined to it by slits.
std::vector<std::vector<int>> polygons_of(const Label& label, Size photo);
/// The same pieces as one polygon, joined by bridges of no width. Empty for an empty mask.
std::vector<int> single_polygon_of(const Label& label, Size photo);

}  // namespace tapetum::annotate
