#pragma once

#include <vector>

#include "media/space/cuboid.h"
#include "models/bevformer/frame.h"
#include "models/common/model.h"

namespace tapetum::bevformer {

/// In LIDAR_TOP.
struct Detection {
  Cuboid box;
  int label_id = 0;
  float score = 0;
  Vector3 velocity = {};
  /// The network's own angle, and the query that found it.
  float rot = 0;
  int64_t query = 0;
};

/// In milliseconds.
struct FrameTiming {
  /// Decoding, resizing, and the tables of geometry and motion.
  double preprocess = 0;
  /// From the frame's turn to the networks' outputs, less what counts above.
  double device = 0;
  /// The part of that inside the networks.
  double device_run = 0;
  double postprocess = 0;
};

struct Detections {
  ModelIdentity model;
  /// The call, with its images decoded.
  Frame frame;
  bool fresh = true;
  /// Best first.
  std::vector<Detection> objects;
  /// The BEV graph's outputs, before any is chosen.
  Tensor logits;
  Tensor codes;
  FrameTiming timing;
  /// What looks wrong with the calibration.
  std::vector<std::string> warnings;
};

/// Throws InferenceError if a number is not finite.
std::vector<Detection> choose_objects(const Tensor& logits, const Tensor& codes,
                                      const BoxOptions& options);

/// An object in the frame and convention that the call asked for.
struct ReportedBox {
  /// The centre, three sizes and the yaw.
  std::array<float, 7> box;
  std::array<float, 2> velocity;
};

ReportedBox report_box(const Detection& object, const Frame& frame);
std::string_view frame_id(const Frame& frame);
Json class_names();

Json to_json(const Detections& detections);

}  // namespace tapetum::bevformer
