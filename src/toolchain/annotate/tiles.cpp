#include "toolchain/annotate/tiles.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/disjoint_sets.h"

namespace tapetum::annotate {
namespace {

/// Two masks with a greater IoU, where both could be seen, are of one object.
constexpr double kMatchingIou = 0.5;
/// A piece that a tile cut off belongs to a whole object that covers this much of it.
constexpr double kCoveredShare = 0.8;
/// Masks often stop a few pixels short of the edge that cut them.
constexpr int kEdgeMargin = 4;

std::vector<int> tile_starts(int length, const Tiling& tiling) {
  if (tiling.side == 0 || length <= tiling.side) return {0};
  const int64_t room = length - tiling.side;
  const auto steps = static_cast<int>(std::ceil(room / (tiling.side * (1 - tiling.overlap))));
  std::vector<int> starts;
  for (int step = 0; step <= steps; ++step) starts.push_back(room * step / steps);
  return starts;
}

/// A finding in the photo's pixels.
struct Sighting {
  Finding finding;
  Region box;
  bool cut = false;

  bool may_match(const Sighting& other) const {
    return finding.category == other.finding.category && intersection(box, other.box).area() > 0;
  }
};

Sighting sighting_in(const Region& tile, Finding finding, Size photo) {
  finding.mask = uncrop(std::move(finding.mask), tile, photo);
  const Region box = Region::around(finding.mask);
  const auto is_cut_at = [&](int Region::*side) {
    return tile.*side != Region::of(photo).*side && std::abs(box.*side - tile.*side) <= kEdgeMargin;
  };
  return {std::move(finding), box,
          is_cut_at(&Region::left) || is_cut_at(&Region::top) || is_cut_at(&Region::right) ||
              is_cut_at(&Region::bottom)};
}

/// `shared` holds all that they have in common.
double iou_within(const Sighting& first, const Sighting& second, const Region& shared) {
  if (!first.may_match(second)) return 0;
  const int64_t both = overlap(first.finding.mask, second.finding.mask);
  if (both == 0) return 0;
  return static_cast<double>(both) / (area_within(first.finding.mask, shared) +
                                      area_within(second.finding.mask, shared) - both);
}

/// A tile's sightings are those from `first` up to `end`.
struct SearchedTile {
  Region region;
  size_t first;
  size_t end;
};

/// One to one and best first, so that an object is not joined to its own parts.
void match_tiles(const SearchedTile& one, const SearchedTile& other,
                 const std::vector<Sighting>& sightings, DisjointSets& objects) {
  const Region shared = intersection(one.region, other.region);
  if (shared.area() == 0) return;
  std::vector<std::tuple<double, size_t, size_t>> matches;
  for (size_t i = one.first; i < one.end; ++i) {
    for (size_t j = other.first; j < other.end; ++j) {
      const double agreement = iou_within(sightings[i], sightings[j], shared);
      if (agreement > kMatchingIou) matches.emplace_back(-agreement, i, j);
    }
  }
  std::sort(matches.begin(), matches.end());
  std::vector<bool> taken(sightings.size());
  for (const auto& [agreement, i, j] : matches) {
    if (taken[i] || taken[j]) continue;
    taken[i] = taken[j] = true;
    objects.join(i, j);
  }
}

std::vector<Sighting> stitched(std::vector<Sighting> sightings,
                               const std::vector<SearchedTile>& tiles) {
  DisjointSets objects(sightings.size());
  for (size_t i = 0; i < tiles.size(); ++i) {
    for (size_t j = 0; j < i; ++j) match_tiles(tiles[j], tiles[i], sightings, objects);
  }
  for (size_t i = 0; i < sightings.size(); ++i) {
    if (objects.first_of(i) == i) continue;
    Sighting& object = sightings[objects.first_of(i)];
    const Sighting part = std::exchange(sightings[i], {});
    object.finding.mask = unite(object.finding.mask, part.finding.mask);
    object.finding.score = std::max(object.finding.score, part.finding.score);
    object.box = Region::around(object.finding.mask);
    object.cut = object.cut && part.cut;
  }
  std::erase_if(sightings, [](const Sighting& sighting) { return sighting.box.area() == 0; });
  return sightings;
}

/// The tiles' mask is the finer, so it stays if they saw the object too.
void add_large_object(Sighting whole, Size photo, std::vector<Sighting>& objects) {
  const auto is_same = [&](const Sighting& object) {
    return iou_within(object, whole, Region::of(photo)) > kMatchingIou;
  };
  if (std::any_of(objects.begin(), objects.end(), is_same)) return;
  std::erase_if(objects, [&](const Sighting& piece) {
    const CompactMask& mask = piece.finding.mask;
    return piece.cut && piece.may_match(whole) &&
           overlap(mask, whole.finding.mask) > kCoveredShare * area(mask);
  });
  objects.push_back(std::move(whole));
}

}  // namespace

std::vector<Region> tiles_of(Size photo, const Tiling& tiling) {
  if (tiling.side == 0) return {Region::of(photo)};
  std::vector<Region> tiles;
  for (const int top : tile_starts(photo.height, tiling)) {
    for (const int left : tile_starts(photo.width, tiling)) {
      tiles.push_back(
          intersection({left, top, left + tiling.side, top + tiling.side}, Region::of(photo)));
    }
  }
  return tiles;
}

size_t best_view(std::span<const Region> views, const Box& box) {
  const auto room = [&](const Region& view) {
    return std::min(
        {box.x0 - view.left, box.y0 - view.top, view.right - box.x1, view.bottom - box.y1});
  };
  size_t best = views.size() - 1;
  for (size_t i = 0; i < views.size(); ++i) {
    if (room(views[i]) >= 0 && std::pair(views[i].area(), -room(views[i])) <
                                   std::pair(views[best].area(), -room(views[best]))) {
      best = i;
    }
  }
  return best;
}

std::vector<Finding> search_in_tiles(const Image& photo, const Tiling& tiling,
                                     FunctionRef<std::vector<Finding>(const Image&)> search) {
  const std::vector<Region> regions = tiles_of(photo.size(), tiling);
  if (regions.size() == 1) return search(photo);
  std::vector<Sighting> objects;
  std::vector<SearchedTile> tiles;
  for (const Region& region : regions) {
    const size_t first = objects.size();
    for (Finding& finding : search(crop(photo, region))) {
      objects.push_back(sighting_in(region, std::move(finding), photo.size()));
    }
    tiles.push_back({region, first, objects.size()});
  }
  objects = stitched(std::move(objects), tiles);
  for (Finding& finding : search(photo)) {
    Sighting whole = sighting_in(Region::of(photo.size()), std::move(finding), photo.size());
    // Some tile saw anything smaller in one piece.
    if (std::max(whole.box.width(), whole.box.height()) > tiling.side * tiling.overlap) {
      add_large_object(std::move(whole), photo.size(), objects);
    }
  }
  std::vector<Finding> findings;
  findings.reserve(objects.size());
  for (Sighting& object : objects) findings.push_back(std::move(object.finding));
  return findings;
}

}  // namespace tapetum::annotate
