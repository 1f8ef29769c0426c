#include "media/regions.h"

#include <algorithm>
#include <tuple>

#include "base/disjoint_sets.h"

namespace tapetum {
namespace {

CompactMask inverted(const CompactMask& mask) {
  CompactMask rest{mask.width, mask.height};
  auto next = mask.stretches.begin();
  for (int y = 0; y < mask.height; ++y) {
    int x = 0;
    for (; next != mask.stretches.end() && next->y == y; ++next) {
      if (next->begin > x) rest.stretches.push_back({y, x, next->begin});
      x = next->end;
    }
    if (x < mask.width) rest.stretches.push_back({y, x, mask.width});
  }
  return rest;
}

/// For each stretch, the area of the island that it is in.
std::vector<int64_t> island_areas(std::span<const CompactMask::Stretch> stretches) {
  DisjointSets islands(stretches.size());
  size_t above = 0;
  for (size_t i = 0; i < stretches.size(); ++i) {
    const auto [y, begin, end] = stretches[i];
    while (std::pair(stretches[above].y, stretches[above].end) < std::pair(y - 1, begin)) ++above;
    for (size_t j = above; stretches[j].y < y && stretches[j].begin <= end; ++j) islands.join(i, j);
  }
  std::vector<int64_t> totals(stretches.size());
  for (size_t i = 0; i < stretches.size(); ++i) {
    totals[islands.first_of(i)] += stretches[i].end - stretches[i].begin;
  }
  for (size_t i = 0; i < stretches.size(); ++i) totals[i] = totals[islands.first_of(i)];
  return totals;
}

CompactMask without_small_islands(const CompactMask& mask, int64_t least_area, bool keep_largest) {
  const std::vector<int64_t> areas = island_areas(mask.stretches);
  if (keep_largest && !areas.empty()) {
    least_area = std::min(least_area, *std::max_element(areas.begin(), areas.end()));
  }
  CompactMask kept{mask.width, mask.height};
  for (size_t i = 0; i < areas.size(); ++i) {
    if (areas[i] >= least_area) kept.stretches.push_back(mask.stretches[i]);
  }
  return kept;
}

}  // namespace

Region Region::around(const CompactMask& mask) {
  const auto [x0, y0, x1, y1] = bounding_box(mask);
  return {static_cast<int>(x0), static_cast<int>(y0), static_cast<int>(x1), static_cast<int>(y1)};
}

Region intersection(const Region& first, const Region& second) {
  const int left = std::max(first.left, second.left);
  const int top = std::max(first.top, second.top);
  return {left, top, std::max(left, std::min(first.right, second.right)),
          std::max(top, std::min(first.bottom, second.bottom))};
}

Image crop(const Image& image, const Region& region) {
  Image part = Image::reserved(region.size(), image.channels);
  for (int y = region.top; y < region.bottom; ++y) {
    const uint8_t* start = image.row(y) + region.left * image.channels;
    part.pixels.insert(part.pixels.end(), start, start + part.row_bytes());
  }
  return part;
}

CompactMask uncrop(CompactMask mask, const Region& region, Size whole) {
  for (auto& stretch : mask.stretches) {
    stretch = {stretch.y + region.top, stretch.begin + region.left, stretch.end + region.left};
  }
  return {whole.width, whole.height, std::move(mask.stretches)};
}

int64_t area_within(const CompactMask& mask, const Region& region) {
  int64_t pixels = 0;
  for (const auto& [y, begin, end] : mask.stretches) {
    pixels += intersection({begin, y, end, y + 1}, region).area();
  }
  return pixels;
}

CompactMask unite(const CompactMask& first, const CompactMask& second) {
  std::vector<CompactMask::Stretch> all;
  std::merge(first.stretches.begin(), first.stretches.end(), second.stretches.begin(),
             second.stretches.end(), std::back_inserter(all), [](const auto& a, const auto& b) {
               return std::tie(a.y, a.begin) < std::tie(b.y, b.begin);
             });
  CompactMask both{first.width, first.height};
  auto& joined = both.stretches;
  for (const auto& stretch : all) {
    if (!joined.empty() && joined.back().y == stretch.y && joined.back().end >= stretch.begin) {
      joined.back().end = std::max(joined.back().end, stretch.end);
    } else {
      joined.push_back(stretch);
    }
  }
  return both;
}

CompactMask without_specks(const CompactMask& mask, int64_t least_area) {
  const CompactMask filled = inverted(without_small_islands(inverted(mask), least_area, false));
  return without_small_islands(filled, least_area, true);
}

}  // namespace tapetum
