#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/observer.h"
#include "models/sam/prompt.h"
#include "toolchain/datasets/dataset.h"
#include "toolchain/datasets/python_random.h"

namespace tapetum {

enum class PromptMode { kBox, kPoint };

/// winml's word for it: "bbox" or "point".
std::string_view name_of(PromptMode mode);

/// Which of a data set's objects to use, and how to point at them. What is left unset depends on
/// the format: folders follow winml, and a COCO file is used whole.
struct SampleOptions {
  DatasetLocation location;
  std::optional<int> samples;
  bool shuffle = true;
  int seed = 42;
  /// Unset means boxes, if the model takes them.
  std::optional<PromptMode> prompt_mode;
  /// Takes every box from its object's mask, as winml does, even where the labels give one.
  bool boxes_from_masks = false;
  /// The share of its image that an object must cover.
  std::optional<double> least_coverage;
  std::optional<double> most_coverage;
  /// Is told how many of the images are done. May be absent.
  std::function<void(size_t done, size_t total)> on_image;
};

struct Sample {
  const LabelledObject* object;
  Prompt prompt;
};

/// The samples of a data set, and the count of those that were passed over or failed.
class SampleSet {
 public:
  /// Throws InputError for bad options or an unreadable data set.
  SampleSet(SampleOptions options, Observer observer);

  /// Reads the labels and makes a prompt for each chosen object. Throws InputError if boxes were
  /// asked for and cannot be used, or if no object is left.
  void choose(bool boxes_allowed);

  /// Takes an image, and returns what to do with each of its samples.
  using Visit = std::function<void(const Sample& sample, const Mask& truth)>;
  using Prepare = std::function<Visit(const Image& image)>;

  /// Reads each image once. A sample for which anything throws InputError or InferenceError is
  /// counted as failed; if all fail, so does this.
  void for_each(const Prepare& prepare);

  /// The `dataset` of a report.
  Json settings() const;
  /// `num_samples`, `num_skipped`, `num_failed`, `num_filtered`, `num_crowds` and `num_images`.
  Json counts() const;
  /// A list of {"sample", "image", "error"}.
  Json failures() const;

 private:
  struct Failure {
    const LabelledObject* object;
    std::string reason;
  };

  std::vector<size_t> candidates() const;
  /// Counts it if it is not.
  bool is_usable(const Mask& truth);
  Prompt prompt_for(const LabelledObject& object, const Mask& truth, PythonRandom& random) const;
  void visit_image(std::span<const Sample> samples, const Prepare& prepare);
  /// Runs `work`; if it fails, so have `samples`.
  bool attempt(std::span<const Sample> samples, const std::function<void()>& work);
  [[noreturn]] void fail_for_lack_of_samples() const;

  SampleOptions options_;
  Observer observer_;
  Dataset dataset_;
  size_t wanted_;
  double least_coverage_;
  double most_coverage_;
  PromptMode mode_ = PromptMode::kBox;
  std::vector<std::vector<Sample>> by_image_;
  size_t done_ = 0;
  size_t empty_ = 0;
  size_t filtered_ = 0;
  std::vector<Failure> failures_;
  bool inference_failed_ = false;
};

}  // namespace tapetum
