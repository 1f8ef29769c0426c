// Meta's automatic mask generator: a grid of clicks on each crop, filters, and box suppression.

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "models/sam/networks.h"
#include "models/sam/sam.h"

namespace tapetum {
namespace {

/// A mask this close to a crop's edge may have been cut by it.
constexpr int kCropMargin = 20;
/// SAM 2 bounds the logits that it feeds back.
constexpr float kMostFedBackLogit = 32;

struct Found {
  Click click;
  float score = 0;
  GridOrigin origin;
  CompactMask mask;
  /// Meta's box, whose right and bottom are the last pixels of the mask and not one past them.
  Region box;
  /// Of two duplicates, the one with the greater stays.
  double rank = 0;
};

Region inclusive_box(const CompactMask& mask) {
  const Region box = Region::around(mask);
  return {box.left, box.top, box.right - 1, box.bottom - 1};
}

std::vector<Found> without_duplicates(std::vector<Found> all, float most_iou) {
  std::stable_sort(all.begin(), all.end(),
                   [](const Found& left, const Found& right) { return left.rank > right.rank; });
  std::vector<Found> kept;
  for (Found& found : all) {
    const auto repeats = [&](const Found& better) {
      const int64_t both = intersection(found.box, better.box).area();
      const int64_t either = found.box.area() + better.box.area() - both;
      return both > 0 && static_cast<float>(both) / static_cast<float>(either) > most_iou;
    };
    if (std::none_of(kept.begin(), kept.end(), repeats)) kept.push_back(std::move(found));
  }
  return kept;
}

std::vector<Region> crops_of_layer(Size image, int layer, double overlap_ratio) {
  const int count = 1 << layer;
  const int overlap =
      static_cast<int>(overlap_ratio * std::min(image.width, image.height) * (2.0 / count));
  const int width = ceil_div(overlap * (count - 1) + image.width, count);
  const int height = ceil_div(overlap * (count - 1) + image.height, count);
  std::vector<Region> crops;
  for (int column = 0; column < count; ++column) {
    for (int row = 0; row < count; ++row) {
      const int left = (width - overlap) * column;
      const int top = (height - overlap) * row;
      const Region crop = intersection({left, top, left + width, top + height}, Region::of(image));
      if (crop.area() > 0) crops.push_back(crop);
    }
  }
  return crops;
}

bool is_cut_by(const Region& box, const Region& crop, const Region& image) {
  const auto is_cut_at = [&](int Region::*side) {
    return std::abs(box.*side - crop.*side) <= kCropMargin &&
           std::abs(box.*side - image.*side) > kCropMargin;
  };
  return is_cut_at(&Region::left) || is_cut_at(&Region::top) || is_cut_at(&Region::right) ||
         is_cut_at(&Region::bottom);
}

Tensor plane_of(const SamNetworks::Masks& masks, int64_t row, int place) {
  const Shape& shape = masks.logits.shape();
  const int64_t index = row * shape[1] + place;
  return masks.logits.reshaped({shape[0] * shape[1], shape[2], shape[3]})
      .rows(index, index + 1)
      .reshaped({shape[2], shape[3]});
}

template <class Change>
Tensor changed_logits(const Tensor& logits, const Change& change) {
  std::vector<float> values(logits.values<float>().begin(), logits.values<float>().end());
  std::transform(values.begin(), values.end(), values.begin(), change);
  return Tensor::from(logits.shape(), values);
}

/// Finds the masks of one crop.
class CropSearch {
 public:
  CropSearch(const SamNetworks& networks, const EverythingOptions& options,
             const ImageEmbedding& embedding, const Region& crop, Size image,
             const Cancellation* cancellation)
      : networks_(networks),
        processing_(networks.processing()),
        options_(options),
        embedding_(embedding),
        crop_(crop),
        image_(image),
        cancellation_(cancellation),
        geometry_(processing_.mask_geometry(crop.size())),
        least_score_(
            options.pred_iou_thresh.value_or(processing_.fit == sam::Fit::kPad ? 0.88F : 0.8F)) {}

  std::vector<Found> run(int side, Timing& timing) const {
    const int batch = std::min<int>(options_.points_per_batch, sam::kMostPromptsPerRun);
    const Workers workers = Workers(networks_.threads()).cancelled_by(cancellation_);
    std::vector<Found> all;
    Stopwatch watch;
    for (int first = 0; first < side * side; first += batch) {
      std::vector<Click> clicks;
      for (int i = first; i < std::min(first + batch, side * side); ++i) {
        const int row = i / side;
        clicks.push_back({static_cast<float>((i % side + 0.5) / side * crop_.width()),
                          static_cast<float>((row + 0.5) / side * crop_.height())});
      }
      const std::vector<Candidate> candidates = propose(clicks);
      timing.forward += watch.lap_ms();

      std::vector<std::optional<Found>> judged(candidates.size());
      workers.for_each(std::ssize(candidates),
                       [&](int64_t i, int /*seat*/) { judged[i] = judge(candidates[i]); });
      for (std::optional<Found>& found : judged) {
        if (found) all.push_back(std::move(*found));
      }
      timing.postprocess += watch.lap_ms();
    }
    return without_duplicates(std::move(all), options_.box_nms_thresh);
  }

 private:
  struct Candidate {
    Click click;
    float score;
    Tensor logits;
  };

  /// Each click's candidates in the decoder's order, or else its single mask.
  std::vector<Candidate> decode(std::span<const Click> clicks, bool single,
                                const Tensor& earlier = {}) const {
    throw_if_cancelled(cancellation_);
    std::vector<Prompt> prompts;
    for (const Click& click : clicks) {
      prompts.push_back(
          processing_.to_input({.points = {click}, .mask_input = earlier}, crop_.size()));
    }
    const SamNetworks::Masks masks =
        networks_.decode(embedding_.features, prompts, {.cancellation = cancellation_});
    sam::expect_finite(masks.scores.values<float>(), networks_.identity());
    const int count = masks.scores.dim(1);
    std::vector<Candidate> candidates;
    for (int64_t row = 0; row < std::ssize(clicks); ++row) {
      const auto scores = masks.scores.values<float>().subspan(row * count, count);
      const int first =
          single ? processing_.single_mask(scores, plane_of(masks, row, 0).values<float>())
                 : count - processing_.candidates;
      for (int place = first; place < (single ? first + 1 : count); ++place) {
        candidates.push_back({clicks[row], scores[place], plane_of(masks, row, place)});
      }
    }
    return candidates;
  }

  std::vector<Candidate> propose(std::span<const Click> clicks) const {
    std::vector<Candidate> candidates = decode(clicks, !options_.multimask_output);
    if (options_.use_m2m) {
      for (Candidate& candidate : candidates) {
        const Tensor earlier = changed_logits(candidate.logits, [](float logit) {
          return std::clamp(logit, -kMostFedBackLogit, kMostFedBackLogit);
        });
        candidate = decode({&candidate.click, 1}, true, earlier).front();
      }
    }
    std::erase_if(candidates, [&](const Candidate& candidate) {
      return least_score_ > 0 && candidate.score <= least_score_;
    });
    return candidates;
  }

  std::optional<Found> judge(const Candidate& candidate) const {
    const float cut = options_.mask_threshold;
    const Tensor logits =
        cut == 0 ? candidate.logits
                 : changed_logits(candidate.logits, [cut](float logit) { return logit - cut; });
    const std::optional<float> stability =
        stability_of(logits.values<float>(), geometry_, options_.stability_score_offset,
                     options_.stability_score_thresh);
    if (!stability) return std::nullopt;
    sam::expect_finite(logits.values<float>(), networks_.identity());
    CompactMask mask =
        uncrop(mask_from_logits(logits.values<float>(), geometry_, Workers(1)), crop_, image_);
    const Region box = inclusive_box(mask);
    if (mask.stretches.empty() || is_cut_by(box, crop_, Region::of(image_))) return std::nullopt;
    mask.stretches.shrink_to_fit();
    const Click click = {candidate.click.x + crop_.left, candidate.click.y + crop_.top};
    return Found{click, candidate.score, {*stability, crop_}, std::move(mask),
                 box,   candidate.score};
  }

  const SamNetworks& networks_;
  const sam::Processing& processing_;
  const EverythingOptions& options_;
  const ImageEmbedding& embedding_;
  Region crop_;
  Size image_;
  const Cancellation* cancellation_;
  MaskGeometry geometry_;
  float least_score_;
};

/// Mending may make new duplicates, of which one that needed none stays.
std::vector<Found> mended(std::vector<Found> all, const EverythingOptions& options) {
  for (Found& found : all) {
    CompactMask mask = without_specks(found.mask, options.min_mask_region_area);
    found.rank = mask == found.mask ? 1 : 0;
    found.box = inclusive_box(mask);
    found.mask = std::move(mask);
  }
  return without_duplicates(std::move(all),
                            std::max(options.box_nms_thresh, options.crop_nms_thresh));
}

/// Joins the crops' masks into `answer`, best first.
void conclude(std::vector<Found> all, const EverythingOptions& options, Segmentation& answer) {
  const Stopwatch watch;
  if (options.crop_n_layers > 0) {
    for (Found& found : all) found.rank = -static_cast<double>(found.origin.crop.area());
    all = without_duplicates(std::move(all), options.crop_nms_thresh);
  }
  if (options.min_mask_region_area > 0) all = mended(std::move(all), options);
  std::stable_sort(all.begin(), all.end(),
                   [](const Found& left, const Found& right) { return left.score > right.score; });
  for (Found& found : all) {
    Instance instance{
        .score = found.score, .box = bounding_box(found.mask), .area = area(found.mask)};
    instance.mask = std::move(found.mask);
    answer.results.push_back({.prompt = {.points = {found.click}}, .origin = found.origin});
    answer.results.back().instances.push_back(std::move(instance));
  }
  answer.timing.postprocess += watch.elapsed_ms();
}

}  // namespace

void Sam::check(const EverythingOptions& options) const {
  if (!prompt_kinds().points) {
    fail<InputError>("{} has no tracker, which finding everything needs; use {}",
                     quote(identity().name), kDefaultModel);
  }
  if (options.use_m2m && !prompt_kinds().masks) {
    fail<InputError>("use_m2m needs mask_input, which the decoder of {} was exported without",
                     quote(identity().name));
  }
}

Segmentation Sam::segment_everything(const Image* image, const ImageEmbedding* embedding,
                                     const EverythingOptions& options,
                                     const Cancellation* cancellation) const {
  check(options);
  if (image == nullptr && (embedding == nullptr || options.crop_n_layers > 0)) {
    fail<InputError>("crop_n_layers needs the image itself, and not only its embedding");
  }
  if (image != nullptr) validate(*image);
  if (embedding != nullptr) check_maker(*embedding);
  const Size size = image != nullptr ? image->size() : embedding->image_size;
  Segmentation answer{identity(), size.width, size.height, networks_->processing().input_size};
  std::vector<Found> all;
  for (int layer = 0; layer <= options.crop_n_layers; ++layer) {
    for (const Region& region : crops_of_layer(size, layer, options.crop_overlap_ratio)) {
      std::shared_ptr<const ImageEmbedding> own;
      if (layer > 0 || embedding == nullptr) {
        own = layer == 0 ? embed(*image, cancellation) : embed(crop(*image, region), cancellation);
        answer.timing.preprocess += own->timing.preprocess;
        answer.timing.forward += own->timing.forward;
      }
      const CropSearch search(*networks_, options, own ? *own : *embedding, region, size,
                              cancellation);
      for (Found& found : search.run(options.grid_side(layer), answer.timing)) {
        all.push_back(std::move(found));
      }
    }
  }
  conclude(std::move(all), options, answer);
  return answer;
}

}  // namespace tapetum
