#pragma once

#include <functional>

#include "toolchain/annotate/labeller.h"

namespace tapetum::annotate {

struct Options {
  std::string folder;
  Settings settings;
  /// A COCO file, a folder of YOLO's labels, or a data.yaml.
  std::string boxes_from;
  /// Takes only the first photos.
  std::optional<int> limit;

  std::string output;
  /// "coco", "yolo", "png" or "label-studio".
  std::string format = "coco";
  /// Empty means the format's own default, as do the next two.
  std::string mask_format;
  std::string url_prefix;
  std::string journal;
  std::string contact_sheet;
  bool overwrite = false;

  /// A Ray cluster's address. Empty means this process.
  std::string cluster;
};

struct Progress {
  size_t total = 0;
  /// Each photo that is done counts as one of these three.
  size_t resumed = 0;
  size_t labelled = 0;
  size_t skipped = 0;
  /// Since the model was loaded.
  double seconds = 0;
};

/// Never called from two threads at once.
struct Listener {
  std::function<void(const Progress&)> on_progress;
  std::function<void(const std::string& reason)> on_skip;
};

/// Labels what the journal lacks, writes the whole output, and reports on it. A photo that is at
/// fault is skipped; any other failure is thrown, and leaves an earlier output as it was.
Json run(const Options& options, const ModelOptions& model, const Listener& listener);

}  // namespace tapetum::annotate
