#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tapetum/sam.h"

namespace tapetum::v1 {

/// A box around one of the things to find.
struct Example {
  Box box;
  /// 0 makes it one of the things to leave out.
  int label = 1;
};

/// Every object of some kind. It needs text or an example.
struct Phrase {
  Phrase() = default;
  Phrase(const char* words) : text(words) {}
  Phrase(std::string words) : text(std::move(words)) {}

  std::optional<std::string> text;
  std::vector<Example> examples;
  /// In place of the options'.
  std::optional<float> threshold;
};

struct FindOptions {
  /// The score that an instance must pass.
  float threshold = 0.5F;
  /// For each phrase.
  int max_instances = 50;
  /// If given, of two phrases' instances whose masks have a greater IoU only the better stays.
  std::optional<float> dedupe_iou{};
  bool return_logits = false;
  Cancellation cancellation{};
};

/// The instances of each phrase, best first. Their boxes are the model's, and may reach past the
/// image.
class TAPETUM_API Matches : public Segmentation {
 public:
  /// For each phrase, how likely the image is to hold any such thing.
  std::vector<float> presence() const;
  /// For each phrase, whether `max_instances` left some out.
  std::vector<bool> truncated() const;
  /// Such as that a phrase was too long to be read whole.
  std::vector<std::string> warnings() const;

 private:
  friend Access;
  explicit Matches(Segmentation segmentation) : Segmentation(std::move(segmentation)) {}
};

/// An image that SAM3 has encoded. As an EmbeddedImage it takes clicks and boxes.
class TAPETUM_API Sam3Image : public EmbeddedImage {
 public:
  Matches find(const std::vector<Phrase>& phrases, const FindOptions& options = {}) const;

 private:
  friend Access;
  explicit Sam3Image(EmbeddedImage image) : EmbeddedImage(std::move(image)) {}
};

/// Masks for everything that a phrase names. As a Sam it takes clicks and boxes too.
class TAPETUM_API Sam3 : public Sam {
 public:
  /// `model_id` is a hub id, a folder or a checkpoint; empty means facebook/sam3. `weights_dir`,
  /// and then SAM3_WEIGHTS_DIR, take its place. Throws ModelError if the model cannot be loaded.
  static Sam3 from_pretrained(const std::string& model_id = {}, const LoadOptions& options = {});

  /// Takes up to 64 phrases, and throws InputError for a bad one. The last image stays encoded.
  Matches find(const Image& image, const std::vector<Phrase>& phrases,
               const FindOptions& options = {}) const;
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the same, with find() added
  Sam3Image embed(const Image& image, const Cancellation& cancellation = {}) const;

 private:
  explicit Sam3(Sam sam) : Sam(std::move(sam)) {}
};

}  // namespace tapetum::v1
