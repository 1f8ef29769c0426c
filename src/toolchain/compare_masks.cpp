#include "toolchain/compare_masks.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "media/decode.h"
#include "toolchain/graph_model.h"
#include "toolchain/loaded_sam.h"
#include "toolchain/similarity.h"

namespace tapetum {
namespace {

std::vector<Prompt> grid_of_clicks(Size size) {
  constexpr int kSide = 3;
  const auto centre = [](int cell, int length) {
    return std::floor((static_cast<float>(cell) + 0.5F) * static_cast<float>(length) / kSide);
  };
  std::vector<Prompt> prompts;
  for (int row = 0; row < kSide; ++row) {
    for (int column = 0; column < kSide; ++column) {
      prompts.push_back({.points = {{centre(column, size.width), centre(row, size.height)}}});
    }
  }
  return prompts;
}

/// Two models, shown one image and then one prompt at a time.
class MaskComparison {
 public:
  MaskComparison(const ModelOptions& model, const ModelOptions& reference)
      : cancellation_(model.observer.cancellation), ours_(model), theirs_(reference) {
    report_ = origin_of(model, ours_);
    report_["mode"] = "compare";
    report_["task"] = kMaskTask;
    report_["reference"] = origin_of(reference, theirs_);
  }

  bool takes_boxes() const { return ours_.takes_boxes() && theirs_.takes_boxes(); }

  void show(const Image& image) {
    our_view_ = ours_.sam.embed(image, cancellation_);
    their_view_ = theirs_.sam.embed(image, cancellation_);
    tally_outputs(last_runs(sam::kEncoderRole).value());
  }

  /// The masks are those that `segment` gives.
  void ask(const std::string& image, const Prompt& prompt) {
    const auto answer = [&](const LoadedSam& side, const ImageEmbedding& view) {
      const SegmentOptions options{.return_logits = true, .cancellation = cancellation_};
      return side.sam.segment(view, {&prompt, 1}, options).results.front().instances.front();
    };
    tally(answer(ours_, *our_view_), answer(theirs_, *their_view_), image, prompt);
  }

  /// The masks are those that `eval` scores.
  void score(const Sample& sample, const Mask& truth) {
    const Instance ours = ours_.best_candidate(*our_view_, sample.prompt, cancellation_);
    const Instance theirs = theirs_.best_candidate(*their_view_, sample.prompt, cancellation_);
    our_accuracy_.add(ours.mask.dense(), truth);
    their_accuracy_.add(theirs.mask.dense(), truth);
    tally(ours, theirs, sample.object->image, sample.prompt);
  }

  Json report(const DivergenceOptions& options, const SampleSet* samples) {
    report_["num_samples"] = count_;
    report_["metrics"] = {{"mask_iou", agreement_.mean_iou()},
                          {"mask_iou_min", worst_["mask_iou"]},
                          {"mask_dice", agreement_.mean_dice()}};
    if (samples != nullptr) add_accuracy(*samples);
    report_["metrics"].update(tensors_.to_json());
    report_["worst"] = worst_;
    report_["divergence"] = find_divergence(worst_runs_, options, cancellation_);
    return report_;
  }

 private:
  static Json origin_of(const ModelOptions& options, const LoadedSam& side) {
    return describe_origin(options, side.sam.identity(),
                           side.components.front().session.placement());
  }

  /// Nothing unless both models have such a network.
  std::optional<RecordedPair> last_runs(std::string_view role) const {
    const auto ours = std::ranges::find(ours_.components, role, &Component::role);
    const auto theirs = std::ranges::find(theirs_.components, role, &Component::role);
    if (ours == ours_.components.end() || theirs == theirs_.components.end()) return std::nullopt;
    return RecordedPair{ours->role, ours->session.record(), theirs->session.record()};
  }

  void tally_outputs(const RecordedPair& runs) {
    for (const auto& [name, measured] : compare_outputs(runs)) tensors_.add(name, measured);
  }

  void tally(const Instance& ours, const Instance& theirs, const std::string& image,
             const Prompt& prompt) {
    // A prompt with an earlier mask may run on a session of its own.
    const auto decoders = prompt.mask_input ? std::nullopt : last_runs(sam::kDecoderRole);
    if (decoders) tally_outputs(*decoders);
    if (ours.logits.shape() == theirs.logits.shape()) {
      tensors_.add("chosen_logits", similarity(ours.logits, theirs.logits));
    }
    const double overlap = agreement_.add(ours.mask.dense(), theirs.mask.dense());
    if (count_++ > 0 && overlap >= worst_["mask_iou"].get<double>()) return;
    worst_ = {{"image", image}, {"prompt", to_json(prompt)}, {"mask_iou", overlap}};
    worst_runs_ = {last_runs(sam::kEncoderRole).value()};
    if (decoders) worst_runs_.push_back(*decoders);
  }

  void add_accuracy(const SampleSet& samples) {
    const double change = our_accuracy_.mean_iou() - their_accuracy_.mean_iou();
    report_["metrics"].update({{"mIoU", our_accuracy_.mean_iou()},
                               {"dice", our_accuracy_.mean_dice()},
                               {"reference_mIoU", their_accuracy_.mean_iou()},
                               {"reference_dice", their_accuracy_.mean_dice()},
                               {"mIoU_change", change}});
    report_["metrics"].update(samples.counts());
    report_["dataset"] = samples.settings();
    report_["failures"] = samples.failures();
    const bool passed = agreement_.mean_iou() >= AccuracyGate::kLeastMaskIou &&
                        std::abs(change) <= AccuracyGate::kMostMiouChange &&
                        report_["failures"].empty();
    report_["gate"] = {{"passed", passed},
                       {"min_mask_iou", AccuracyGate::kLeastMaskIou},
                       {"max_mIoU_change", AccuracyGate::kMostMiouChange}};
  }

  const Cancellation* cancellation_;
  LoadedSam ours_;
  LoadedSam theirs_;
  std::shared_ptr<const ImageEmbedding> our_view_;
  std::shared_ptr<const ImageEmbedding> their_view_;
  Json report_;
  size_t count_ = 0;
  OverlapTally agreement_;
  OverlapTally our_accuracy_;
  OverlapTally their_accuracy_;
  SimilarityTally tensors_;
  Json worst_;
  std::vector<RecordedPair> worst_runs_;
};

Json compare_on_dataset(const ModelOptions& model, const ModelOptions& reference,
                        const CompareOptions& options) {
  SampleSet samples(options.sampling, model.observer);
  MaskComparison comparison(model, reference);
  samples.choose(comparison.takes_boxes());
  samples.for_each([&](const Image& image) {
    comparison.show(image);
    return [&](const Sample& sample, const Mask& truth) { comparison.score(sample, truth); };
  });
  return comparison.report(options.divergence, &samples);
}

void check_images(const CompareOptions& options) {
  if (count_phrases(options.prompts) > 0) {
    fail<InputError>("compare takes points and boxes; a phrase has no one mask to compare");
  }
  for (const std::string& source : options.images) {
    const Size size = probe_image_file(source).upright_size();
    try {
      if (!options.prompts.empty()) check_prompts(options.prompts, size.width, size.height);
    } catch (const InputError& error) {
      fail<InputError>("{}: {}", quote(source), error.what());
    }
  }
}

Json compare_on_images(const ModelOptions& model, const ModelOptions& reference,
                       const CompareOptions& options) {
  check_images(options);
  MaskComparison comparison(model, reference);
  for (size_t i = 0; i < options.images.size(); ++i) {
    if (options.sampling.on_image) options.sampling.on_image(i, options.images.size());
    const Image image = read_image(options.images[i]);
    comparison.show(image);
    const auto prompts = options.prompts.empty() ? grid_of_clicks(image.size()) : options.prompts;
    for (const Prompt& prompt : prompts) comparison.ask(options.images[i], prompt);
  }
  return comparison.report(options.divergence, nullptr);
}

}  // namespace

Json compare_masks(const ModelOptions& model, const ModelOptions& reference,
                   const CompareOptions& options) {
  return options.images.empty() ? compare_on_dataset(model, reference, options)
                                : compare_on_images(model, reference, options);
}

}  // namespace tapetum
