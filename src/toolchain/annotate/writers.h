#pragma once

#include <memory>

#include "media/image_format.h"
#include "toolchain/annotate/output.h"
#include "toolchain/annotate/photo_set.h"

namespace tapetum::annotate {

struct WriterOptions {
  /// For COCO and Label Studio, in place of runs.
  bool polygons = false;
  /// For PNG: one picture of class numbers for each photo, in place of one for each object.
  bool class_map = false;
  /// For Label Studio: what goes before a photo's name to make its address.
  std::string url_prefix = "/data/local-files/?d=";
  /// Which model made the labels: its `model`, `revision` and `precision`.
  Json maker;
};

/// Writes each photo's labels as they come, and keeps none of them.
class Writer {
 public:
  virtual ~Writer() = default;

  /// Photos come in their set's order. Each label has the place of its class.
  virtual void add(size_t index, const Photo& photo, const PhotoLabels& labels) = 0;
  virtual void finish() {}
};

/// What a writer works with. All of it outlives the writer.
struct WriterContext {
  const PhotoSet& photos;
  /// How many of them this run takes.
  size_t count;
  const WriterOptions& options;
  Output& output;

  const Json& category(const Label& label) const {
    return photos.heading()["categories"].at(label.category);
  }
};

/// These throw InputError if the format cannot hold the set, and write nothing before add().
std::unique_ptr<Writer> coco_writer(const WriterContext& context);
std::unique_ptr<Writer> label_studio_writer(const WriterContext& context);
std::unique_ptr<Writer> yolo_writer(const WriterContext& context);
std::unique_ptr<Writer> png_writer(const WriterContext& context);
std::unique_ptr<Writer> contact_sheet_writer(const WriterContext& context, ImageFormat format);

}  // namespace tapetum::annotate
