#include "backends/tenstorrent/program.h"

#include <algorithm>

#include "backends/tenstorrent/resident.h"

namespace tapetum::tenstorrent {
namespace {

/// Besides the buckets.
constexpr size_t kMostVariants = 64;

bool fits_in(const Shape& shape, const Shape& capacity) {
  return std::equal(shape.begin(), shape.end(), capacity.begin(), capacity.end(),
                    [](int64_t size, int64_t most) { return size <= most; });
}

}  // namespace

CardProgram::CardProgram(Graph graph, std::shared_ptr<Card> card, const Placement& placement,
                         const SessionOptions& options)
    : graph_(std::move(graph)),
      card_(std::move(card)),
      policy_(policy_in(options, placement.precision)),
      threads_(placement.threads),
      resident_outputs_(options.resident_outputs) {
  for (const auto& [name, listed] : buckets_in(options)) {
    Capacities bucket;
    for (const Value& input : graph_.inputs) {
      const auto found = listed.find(input.node().operation.name);
      const std::optional<Shape> fixed = to_shape(input.shape());
      bucket.padded.push_back(!fixed && found != listed.end());
      bucket.shapes.push_back(bucket.padded.back() ? found->second : fixed.value_or(Shape()));
    }
    const auto same = [&](const auto& other) { return other.second == bucket; };
    if (std::count(bucket.padded.begin(), bucket.padded.end(), true) > 0 &&
        std::none_of(buckets_.begin(), buckets_.end(), same)) {
      buckets_.emplace_back(name, std::move(bucket));
    }
  }
}

CardProgram::Capacities CardProgram::choose_capacities(std::span<const Tensor> inputs) const {
  const Capacities* best = nullptr;
  for (const auto& [name, bucket] : buckets_) {
    bool fits = true;
    // What an earlier graph left on the card can stay there only in a bucket of its own capacity.
    bool keeps_residents = true;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!bucket.padded[i]) continue;
      fits = fits && fits_in(inputs[i].shape(), bucket.shapes[i]);
      if (const Resident* resident = Resident::of(inputs[i], *card_)) {
        keeps_residents = keeps_residents && resident->form().shape == as_rows(bucket.shapes[i]);
      }
    }
    if (fits && (best == nullptr || keeps_residents)) best = &bucket;
    if (fits && keeps_residents) break;
  }
  Capacities chosen{shapes_of(inputs), std::vector<bool>(inputs.size())};
  for (size_t i = 0; best != nullptr && i < inputs.size(); ++i) {
    chosen.padded[i] = best->padded[i];
    if (best->padded[i]) chosen.shapes[i] = best->shapes[i];
  }
  return chosen;
}

std::shared_ptr<const Variant> CardProgram::variant_for(const Capacities& capacities) const {
  const std::lock_guard lock(mutex_);
  const auto found = std::find_if(loaded_.begin(), loaded_.end(),
                                  [&](const auto& loaded) { return loaded.first == capacities; });
  if (found != loaded_.end()) {
    loaded_.splice(loaded_.begin(), loaded_, found);
    return found->second;
  }
  const auto& [shapes, padded] = capacities;
  loaded_.emplace_front(capacities,
                        std::make_shared<Variant>(specialise(graph_, shapes, padded), shapes, card_,
                                                  policy_, resident_outputs_, Workers(threads_)));
  if (loaded_.size() > buckets_.size() + kMostVariants) loaded_.pop_back();
  return loaded_.front().second;
}

std::vector<Tensor> CardProgram::run(std::span<const Tensor> inputs, const Workers& workers,
                                     Trace* trace) const {
  return variant_for(choose_capacities(inputs))->run(inputs, workers, trace);
}

std::vector<std::string> CardProgram::whole_buckets() const {
  std::vector<std::string> names;
  for (const auto& [name, bucket] : buckets_) {
    bool is_whole = true;
    for (size_t i = 0; i < graph_.inputs.size(); ++i) {
      is_whole = is_whole && (bucket.padded[i] || to_shape(graph_.inputs[i].shape()));
    }
    if (is_whole) names.push_back(name);
  }
  return names;
}

void CardProgram::rehearse(const std::string& bucket) const {
  for (const auto& [name, capacities] : buckets_) {
    if (name == bucket) variant_for(capacities)->rehearse();
  }
}

}  // namespace tapetum::tenstorrent
