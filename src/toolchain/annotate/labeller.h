#pragma once

#include "models/sam/sam.h"
#include "toolchain/annotate/labels.h"
#include "toolchain/annotate/tiles.h"

namespace tapetum::annotate {

/// A phrase, and the class of what it finds.
struct ClassPhrase {
  std::string name;
  std::string text;
};

/// With the model, all that decides a photo's labels. With neither phrases nor `everything`, each
/// task's boxes are the prompts.
struct Settings {
  std::vector<ClassPhrase> phrases;
  float threshold = 0.5F;
  std::optional<float> dedupe_iou;
  std::optional<EverythingOptions> everything;
  Tiling tiling;

  /// Each name once, in the order that they first come.
  std::vector<std::string> class_names() const;
  std::vector<Prompt> prompts() const;
};

Json to_json(const Settings& settings);
Settings settings_from_json(const Json& json);

/// The three steps of labelling a photo, which may run at once on different photos.
class Labeller {
 public:
  /// Loads the model, and warns of phrases that it will not read whole. Throws InputError if it
  /// cannot answer these prompts.
  Labeller(const ModelOptions& model, Settings settings);

  const ModelIdentity& identity() const { return sam_.identity(); }

  /// Throws InputError if the photo is unreadable, or the task's boxes do not fit it.
  static Image read(const Task& task);
  std::vector<Finding> find(const Task& task, const Image& photo,
                            const Cancellation* cancellation) const;
  static PhotoLabels pack(const std::vector<Finding>& findings, Size photo);

 private:
  std::vector<PromptResult> answer_phrases(const Image& image,
                                           const Cancellation* cancellation) const;
  std::vector<Finding> search(const Image& image, const Cancellation* cancellation) const;
  std::vector<Finding> fill_boxes(const Task& task, const Image& photo,
                                  const Cancellation* cancellation) const;

  Settings settings_;
  Sam sam_;
};

}  // namespace tapetum::annotate
