#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "base/function_ref.h"
#include "models/bevformer/motion.h"
#include "models/bevformer/rig.h"

namespace tapetum::bevformer {

/// A file that is still to be decoded, or else RGB pixels.
struct CameraImage {
  std::string file;
  std::shared_ptr<const Image> pixels;
};

struct StreamStep {
  std::string id;
  bool reset = false;
  std::optional<double> timestamp_s;
  Pose world_from_ego;
};

struct BoxOptions {
  double score_threshold = 0;
  int64_t max_num = 0;
  bool physical = false;
  bool in_base_link = false;
  bool return_raw = false;
};

/// One call, checked.
struct Frame {
  PerCamera<CameraImage> images;
  PerCamera<Size> image_sizes;
  Rig rig;
  /// Without one, the frame is fresh and leaves no history.
  std::optional<StreamStep> stream;
  Dynamics dynamics;
  CanBusLayout layout = CanBusLayout::kDefault;
  BoxOptions boxes;
};

/// Gives the image that an entry's `data` stands for. `field` names it in messages.
using ImageFinder = FunctionRef<CameraImage(const Json& data, const std::string& field)>;

/// Reads a request, as schema_of("request") describes it. An image's `data` may also be called
/// `path` or `image`. Throws InputError, naming the field.
Frame parse_frame(Json request, ImageFinder find_image);
/// For a request whose `data` are places in `images`.
Frame parse_frame(Json request, std::span<const CameraImage> images);

/// A sample manifest as a request, whose `images` are a list with a full `path` in each.
/// Throws InputError, naming the file.
Json read_sample(const std::filesystem::path& manifest);
/// The same, checked, with the images' files read.
Frame load_frame(const std::filesystem::path& manifest, const Json& overrides);

}  // namespace tapetum::bevformer
