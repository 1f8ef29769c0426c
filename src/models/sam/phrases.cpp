#include "models/sam/phrases.h"

#include <algorithm>
#include <set>

#include "base/stopwatch.h"

namespace tapetum::sam {
namespace {

/// With its examples cut to the image and measured in its sides.
Phrase in_unit_square(Phrase phrase, Size image) {
  const auto share = [](float place, int side) { return std::clamp(place / side, 0.0F, 1.0F); };
  for (auto& [box, positive] : phrase.examples) {
    box = {share(box.x0, image.width), share(box.y0, image.height), share(box.x1, image.width),
           share(box.y1, image.height)};
  }
  return phrase;
}

Box in_pixels(const Box& box, Size image) {
  return {box.x0 * image.width, box.y0 * image.height, box.x1 * image.width, box.y1 * image.height};
}

std::vector<int64_t> best_above(const std::vector<float>& scores, float threshold) {
  std::vector<int64_t> places;
  for (int64_t i = 0; i < std::ssize(scores); ++i) {
    if (scores[i] > threshold) places.push_back(i);
  }
  std::stable_sort(places.begin(), places.end(),
                   [&](int64_t left, int64_t right) { return scores[left] > scores[right]; });
  return places;
}

}  // namespace

PromptResult answer_phrase(const Prompt& prompt, const ImageEmbedding& embedding,
                           const SamNetworks& networks, const SegmentOptions& options,
                           Timing& timing) {
  const Size image = embedding.image_size;
  const RunOptions run{.cancellation = options.cancellation};
  Stopwatch watch;
  const SamNetworks::Detections found =
      networks.detect(embedding.features, in_unit_square(*prompt.phrase, image), run);
  expect_finite(found.scores, networks.identity());

  std::vector<int64_t> chosen =
      best_above(found.scores, prompt.phrase->threshold.value_or(options.threshold));
  PromptResult result{.prompt = prompt,
                      .presence = found.presence,
                      .truncated = std::ssize(chosen) > options.max_instances};
  if (result.truncated) chosen.resize(options.max_instances);
  const Tensor planes = chosen.empty() ? Tensor() : found.logits(chosen, run);
  timing.forward += watch.lap_ms();

  const Workers workers = Workers(networks.threads()).cancelled_by(options.cancellation);
  for (int64_t i = 0; i < std::ssize(chosen); ++i) {
    const Tensor logits = planes.rows(i, i + 1).reshaped({planes.dim(1), planes.dim(2)});
    Instance& instance = result.instances.emplace_back(
        instance_from(logits, image, networks, workers, options.return_logits));
    instance.score = found.scores[chosen[i]];
    instance.box = in_pixels(found.boxes[chosen[i]], image);
  }
  timing.postprocess += watch.lap_ms();
  return result;
}

void remove_duplicates(std::vector<PromptResult>& results, double most_iou) {
  struct Entry {
    const PromptResult* result;
    const Instance* instance;
  };
  std::vector<Entry> entries;
  for (const PromptResult& result : results) {
    if (!result.prompt.phrase) continue;
    for (const Instance& instance : result.instances) entries.push_back({&result, &instance});
  }
  std::stable_sort(entries.begin(), entries.end(), [](const Entry& left, const Entry& right) {
    return left.instance->score > right.instance->score;
  });

  std::vector<Entry> kept;
  std::set<const Instance*> dropped;
  for (const Entry& entry : entries) {
    const auto is_repeated_by = [&](const Entry& better) {
      const auto [less, more] = std::minmax(entry.instance->area, better.instance->area);
      // An IoU is at most the ratio of the areas, which settles most pairs.
      if (better.result == entry.result || less <= most_iou * more) return false;
      const int64_t both = overlap(entry.instance->mask, better.instance->mask);
      return both > most_iou * (less + more - both);
    };
    if (std::any_of(kept.begin(), kept.end(), is_repeated_by)) {
      dropped.insert(entry.instance);
    } else {
      kept.push_back(entry);
    }
  }
  for (PromptResult& result : results) {
    std::vector<Instance> left;
    for (Instance& instance : result.instances) {
      if (!dropped.contains(&instance)) left.push_back(std::move(instance));
    }
    result.instances = std::move(left);
  }
}

}  // namespace tapetum::sam
