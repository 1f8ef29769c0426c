#include "toolchain/datasets/samples.h"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/text.h"
#include "media/decode.h"
#include "toolchain/datasets/truth_prompts.h"

namespace tapetum {
namespace {

// winml's, made for data sets with one mask for each image. Most of COCO's objects are small.
constexpr size_t kFolderSamples = 100;
constexpr double kFolderLeastCoverage = 0.005;
constexpr double kFolderMostCoverage = 0.95;

constexpr size_t kMostWarnings = 5;

/// In Dataset::Format's order.
constexpr std::array<std::string_view, 3> kDatasetFormats = {"coco", "folder", "parquet"};

Size image_size_of(const LabelledObject& object) {
  const ImageInfo info = object.image_bytes ? probe_image(object.image_bytes(), "the image")
                                            : probe_image_file(object.image);
  return info.upright_size();
}

Image image_of(const LabelledObject& object) {
  return object.image_bytes ? decode_image(object.image_bytes(), "the image")
                            : read_image(object.image);
}

}  // namespace

std::string_view name_of(PromptMode mode) { return mode == PromptMode::kBox ? "bbox" : "point"; }

SampleSet::SampleSet(SampleOptions options, Observer observer)
    : options_(std::move(options)),
      observer_(std::move(observer)),
      dataset_(open_dataset(options_.location, observer_)) {
  if (options_.samples && *options_.samples < 1) {
    fail<InputError>("samples must be 1 or more, not {}", *options_.samples);
  }
  if (options_.seed < 0) fail<InputError>("seed must be 0 or more, not {}", options_.seed);
  const bool whole = dataset_.format == Dataset::Format::kCoco;
  wanted_ = whole ? dataset_.objects.size() : kFolderSamples;
  if (options_.samples) wanted_ = *options_.samples;
  least_coverage_ = options_.least_coverage.value_or(whole ? 0 : kFolderLeastCoverage);
  most_coverage_ = options_.most_coverage.value_or(whole ? 1 : kFolderMostCoverage);
  if (!(0 <= least_coverage_ && least_coverage_ <= most_coverage_ && most_coverage_ <= 1)) {
    fail<InputError>(
        "min_mask_coverage ({}) and max_mask_coverage ({}) must be in order, from 0 to 1",
        least_coverage_, most_coverage_);
  }
  if (!options_.location.split.empty() && dataset_.split.empty()) {
    observer_.warn(fmt::format("{} has no split {}, so all of it is used",
                               quote(options_.location.path), quote(options_.location.split)));
  }
}

std::vector<size_t> SampleSet::candidates() const {
  std::vector<size_t> order(dataset_.objects.size());
  std::iota(order.begin(), order.end(), 0);
  if (options_.shuffle) order = numpy_permutation(options_.seed, order.size());
  // winml looks no further than this for objects that pass its filter.
  order.resize(std::min(order.size(), std::max(2 * wanted_, wanted_ + 20)));
  return order;
}

bool SampleSet::is_usable(const Mask& truth) {
  const auto coverage = static_cast<double>(area(truth)) / static_cast<double>(truth.pixels.size());
  if (coverage > 0 && least_coverage_ <= coverage && coverage <= most_coverage_) return true;
  ++(coverage == 0 ? empty_ : filtered_);
  return false;
}

Prompt SampleSet::prompt_for(const LabelledObject& object, const Mask& truth,
                             PythonRandom& random) const {
  if (mode_ == PromptMode::kPoint) return {.points = {point_prompt(truth, random)}};
  const auto labelled = object.box && !options_.boxes_from_masks ? object.box() : std::nullopt;
  return {.box = labelled ? *labelled : box_prompt(truth)};
}

void SampleSet::choose(bool boxes_allowed) {
  mode_ = options_.prompt_mode.value_or(boxes_allowed ? PromptMode::kBox : PromptMode::kPoint);
  if (mode_ == PromptMode::kBox && !boxes_allowed) {
    fail<InputError>("this model's decoder takes no boxes; use --column prompt_mode=point");
  }
  PythonRandom random(options_.seed);
  std::map<std::filesystem::path, Size> sizes;
  std::map<std::filesystem::path, std::vector<Sample>> chosen;
  size_t taken = 0;
  for (const size_t index : candidates()) {
    if (taken + failures_.size() == wanted_) break;
    Sample sample{&dataset_.objects[index]};
    attempt({&sample, 1}, [&] {
      const std::filesystem::path& image = sample.object->image;
      if (!sizes.contains(image)) sizes.emplace(image, image_size_of(*sample.object));
      const Mask truth = sample.object->truth(sizes[image]);
      if (!is_usable(truth)) return;
      sample.prompt = prompt_for(*sample.object, truth, random);
      chosen[image].push_back(sample);
      ++taken;
    });
  }
  if (chosen.empty()) fail_for_lack_of_samples();
  for (auto& entry : chosen) by_image_.push_back(std::move(entry.second));
}

void SampleSet::for_each(const Prepare& prepare) {
  for (size_t i = 0; i < by_image_.size(); ++i) {
    if (options_.on_image) options_.on_image(i, by_image_.size());
    visit_image(by_image_[i], prepare);
  }
  if (done_ == 0) fail_for_lack_of_samples();
  for (size_t i = 0; i < std::min(failures_.size(), kMostWarnings); ++i) {
    observer_.warn(fmt::format("{} failed: {}", failures_[i].object->name, failures_[i].reason));
  }
  if (failures_.size() > kMostWarnings) {
    observer_.warn(fmt::format("{} samples failed in all; the JSON lists them", failures_.size()));
  }
}

void SampleSet::visit_image(std::span<const Sample> samples, const Prepare& prepare) {
  Image image;
  Visit visit;
  const auto open = [&] {
    image = image_of(*samples.front().object);
    visit = prepare(image);
  };
  if (!attempt(samples, open)) return;
  for (const Sample& sample : samples) {
    if (attempt({&sample, 1}, [&] { visit(sample, sample.object->truth(image.size())); })) ++done_;
  }
}

bool SampleSet::attempt(std::span<const Sample> samples, const std::function<void()>& work) {
  throw_if_cancelled(observer_.cancellation);
  std::string reason;
  try {
    work();
    return true;
  } catch (const InputError& error) {
    reason = error.what();
  } catch (const InferenceError& error) {
    reason = error.what();
    inference_failed_ = true;
  }
  for (const Sample& sample : samples) failures_.push_back({sample.object, reason});
  return false;
}

void SampleSet::fail_for_lack_of_samples() const {
  const std::string source = quote(options_.location.path);
  if (failures_.empty()) {
    fail<InputError>(
        "{} has no usable sample: {} masks are empty, and {} cover less than {} or more than {} of "
        "their image (--column min_mask_coverage=X and max_mask_coverage=X set these)",
        source, empty_, filtered_, least_coverage_, most_coverage_);
  }
  const Failure& shown = inference_failed_ ? failures_.back() : failures_.front();
  const std::string message = fmt::format("no sample of {} could be scored; {}: {}", source,
                                          shown.object->name, shown.reason);
  if (inference_failed_) throw InferenceError(message);
  throw InputError(message);
}

Json SampleSet::settings() const {
  const bool from_labels = dataset_.objects.front().box && !options_.boxes_from_masks;
  return {{"path", options_.location.path},
          {"revision", dataset_.revision.empty() ? Json() : Json(dataset_.revision)},
          {"format", kDatasetFormats.at(static_cast<size_t>(dataset_.format))},
          {"split", dataset_.split.empty() ? Json() : Json(dataset_.split)},
          {"objects", dataset_.objects.size()},
          {"samples", wanted_},
          {"shuffle", options_.shuffle},
          {"seed", options_.seed},
          {"columns_mapping",
           {{"prompt_mode", name_of(mode_)},
            {"box_source", from_labels ? "label" : "mask"},
            {"min_mask_coverage", least_coverage_},
            {"max_mask_coverage", most_coverage_}}}};
}

Json SampleSet::counts() const {
  return {{"num_samples", done_},           {"num_skipped", empty_},
          {"num_failed", failures_.size()}, {"num_filtered", filtered_},
          {"num_crowds", dataset_.crowds},  {"num_images", by_image_.size()}};
}

Json SampleSet::failures() const {
  Json list = Json::array();
  for (const auto& [object, reason] : failures_) {
    list.push_back(
        {{"sample", object->name}, {"image", object->image.native()}, {"error", reason}});
  }
  return list;
}

}  // namespace tapetum
