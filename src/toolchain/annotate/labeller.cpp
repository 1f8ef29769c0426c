#include "toolchain/annotate/labeller.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "media/decode.h"
#include "media/rle.h"
#include "models/catalog/load_sam.h"
#include "models/common/decimal.h"
#include "models/sam/phrases.h"

namespace tapetum::annotate {
namespace {

/// Two phrases of one class have found the same object if their masks' IoU is above this.
constexpr double kSameObjectIou = 0.7;

void check_stated_size(Size stated, const ImageInfo& info, const std::string& source) {
  const Size upright = info.upright_size();
  if (stated == upright) return;
  if (stated == info.stored_size) {
    fail<InputError>(
        "{}: its boxes are for a {}x{} image, but its EXIF orientation {} turns it to {}x{}; turn "
        "the boxes, or remove the orientation from the photo",
        source, stated.width, stated.height, info.orientation, upright.width, upright.height);
  }
  fail<InputError>("{}: its boxes are for a {}x{} image, but it is {}x{}", source, stated.width,
                   stated.height, upright.width, upright.height);
}

/// In pixels, cut to the photo, and at least one pixel across.
Box box_on_photo(const Task& task, size_t index, Size photo) {
  Box box = task.boxes[index];
  const auto fit = [&](float& low, float& high, int side) {
    if (task.relative) {
      low *= side;
      high *= side;
    }
    if (high < 0 || low > side) {
      fail<InputError>("{}: box {} lies outside the {}x{} image", quote(task.path), index + 1,
                       photo.width, photo.height);
    }
    low = std::clamp<float>(low, 0, side - 1);
    high = std::clamp<float>(high, low + 1, std::max<float>(side, low + 1));
  };
  fit(box.x0, box.x1, photo.width);
  fit(box.y0, box.y1, photo.height);
  return box;
}

Sam load_for(const Settings& settings, ModelOptions model) {
  const std::span<const ClassPhrase> phrases = settings.phrases;
  model.allows_int8 = !settings.everything;
  ModelSource source(model, phrases.empty() ? Sam::kDefaultModel : sam::kDefaultTextModel);
  std::shared_ptr<const SamNetworks> networks = load_sam_networks(source);
  for (const auto& [name, text] : phrases) {
    const std::string warning = networks->review(Phrase{text});
    if (!warning.empty()) model.observer.warn(fmt::format("class {}: {}", quote(name), warning));
  }
  return Sam(std::move(networks));
}

Json optional_decimal(std::optional<float> number) {
  return number ? Json(shortest_decimal(*number)) : Json();
}

}  // namespace

std::vector<std::string> Settings::class_names() const {
  if (everything) return {"object"};
  std::vector<std::string> names;
  for (const ClassPhrase& phrase : phrases) {
    if (std::count(names.begin(), names.end(), phrase.name) == 0) names.push_back(phrase.name);
  }
  return names;
}

std::vector<Prompt> Settings::prompts() const {
  std::vector<Prompt> list;
  list.reserve(phrases.size());
  for (const ClassPhrase& phrase : phrases) list.push_back({.phrase = Phrase{phrase.text}});
  return list;
}

Json to_json(const Settings& settings) {
  Json phrases = Json::array();
  for (const auto& [name, text] : settings.phrases) phrases.push_back(Json::array({name, text}));
  return {{"classes", std::move(phrases)},
          {"threshold", shortest_decimal(settings.threshold)},
          {"dedupe_iou", optional_decimal(settings.dedupe_iou)},
          {"everything", settings.everything ? to_json(*settings.everything) : Json()},
          {"tile", settings.tiling.side},
          {"tile_overlap", settings.tiling.overlap}};
}

Settings settings_from_json(const Json& json) {
  Settings settings{.threshold = json.at("threshold"),
                    .tiling = {json.at("tile"), json.at("tile_overlap")}};
  for (const Json& pair : json.at("classes")) settings.phrases.push_back({pair.at(0), pair.at(1)});
  if (!json.at("dedupe_iou").is_null()) settings.dedupe_iou = json["dedupe_iou"].get<float>();
  if (!json.at("everything").is_null()) {
    settings.everything = EverythingOptions::from_json(json["everything"]);
  }
  return settings;
}

Labeller::Labeller(const ModelOptions& model, Settings settings)
    : settings_(std::move(settings)), sam_(load_for(settings_, model)) {
  if (settings_.everything) {
    sam_.check(*settings_.everything);
  } else if (settings_.phrases.empty()) {
    const Prompt box = {.box = Box{0, 0, 1, 1}};
    sam_.check({&box, 1}, {1, 1}, {});
  }
}

Image Labeller::read(const Task& task) {
  const std::string source = quote(task.path);
  const std::string bytes = read_file(task.path, kMostImageFileBytes);
  if (task.stated_size) check_stated_size(*task.stated_size, probe_image(bytes, source), source);
  Image photo = decode_image(bytes, source);
  for (size_t i = 0; i < task.boxes.size(); ++i) box_on_photo(task, i, photo.size());
  return photo;
}

std::vector<Finding> Labeller::find(const Task& task, const Image& photo,
                                    const Cancellation* cancellation) const {
  if (settings_.phrases.empty() && !settings_.everything) {
    return fill_boxes(task, photo, cancellation);
  }
  return search_in_tiles(photo, settings_.tiling,
                         [&](const Image& part) { return search(part, cancellation); });
}

std::vector<PromptResult> Labeller::answer_phrases(const Image& image,
                                                   const Cancellation* cancellation) const {
  const auto embedding = sam_.embed(image, cancellation);
  const SegmentOptions options = {.cancellation = cancellation,
                                  .threshold = settings_.threshold,
                                  .max_instances = kMostInstances};
  // One at a time, since a set may have more classes than a request may have phrases.
  std::vector<PromptResult> results;
  for (const Prompt& prompt : settings_.prompts()) {
    results.push_back(std::move(sam_.segment(*embedding, {&prompt, 1}, options).results.front()));
  }
  if (settings_.dedupe_iou) sam::remove_duplicates(results, *settings_.dedupe_iou);
  return results;
}

std::vector<Finding> Labeller::search(const Image& image, const Cancellation* cancellation) const {
  std::vector<PromptResult> answers =
      settings_.everything
          ? sam_.segment_everything(&image, nullptr, *settings_.everything, cancellation).results
          : answer_phrases(image, cancellation);
  const std::vector<std::string> names = settings_.class_names();
  std::vector<Finding> findings;
  for (int category = 0; category < std::ssize(names); ++category) {
    std::vector<PromptResult> results;
    for (size_t i = 0; i < answers.size(); ++i) {
      if (settings_.everything || settings_.phrases[i].name == names[category]) {
        results.push_back(std::move(answers[i]));
      }
    }
    sam::remove_duplicates(results, kSameObjectIou);
    for (PromptResult& result : results) {
      for (Instance& instance : result.instances) {
        if (instance.area > 0)
          findings.push_back({category, instance.score, std::move(instance.mask)});
      }
    }
  }
  return findings;
}

std::vector<Finding> Labeller::fill_boxes(const Task& task, const Image& photo,
                                          const Cancellation* cancellation) const {
  // Within Sam's limit on one request's masks, even for the largest photo.
  constexpr size_t kBoxesAtOnce = 8;
  std::vector<Region> views = tiles_of(photo.size(), settings_.tiling);
  if (views.size() > 1) views.push_back(Region::of(photo.size()));
  std::map<size_t, std::vector<size_t>> boxes_in_view;
  for (size_t i = 0; i < task.boxes.size(); ++i) {
    boxes_in_view[best_view(views, box_on_photo(task, i, photo.size()))].push_back(i);
  }

  std::vector<Finding> findings(task.boxes.size());
  for (const auto& [index, boxes] : boxes_in_view) {
    const Region& view = views[index];
    const auto embedding = view.size() == photo.size()
                               ? sam_.embed(photo, cancellation)
                               : sam_.embed(crop(photo, view), cancellation);
    for (size_t first = 0; first < boxes.size(); first += kBoxesAtOnce) {
      std::vector<Prompt> prompts;
      for (size_t i = first; i < std::min(first + kBoxesAtOnce, boxes.size()); ++i) {
        const auto [x0, y0, x1, y1] = box_on_photo(task, boxes[i], photo.size());
        prompts.push_back(
            {.box = Box{x0 - view.left, y0 - view.top, x1 - view.left, y1 - view.top}});
      }
      Segmentation answer = sam_.segment(*embedding, prompts, {.cancellation = cancellation});
      for (size_t i = 0; i < prompts.size(); ++i) {
        Instance& instance = answer.results[i].instances.front();
        findings[boxes[first + i]] = {0, instance.score,
                                      uncrop(std::move(instance.mask), view, photo.size())};
      }
    }
  }
  return findings;
}

PhotoLabels Labeller::pack(const std::vector<Finding>& findings, Size photo) {
  PhotoLabels packed{photo};
  for (const auto& [category, score, mask] : findings) {
    packed.labels.push_back({category, shortest_decimal(score), area(mask), Region::around(mask),
                             compress_rle(encode_rle(mask))});
  }
  return packed;
}

}  // namespace tapetum::annotate
