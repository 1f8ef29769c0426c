#include "toolchain/devices/ranked.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tapetum {
namespace {

/// Every pair is measured.
constexpr int64_t kMostProposals = 2000;

bool is_ranked_list(const std::vector<Tensor>& ours, const std::vector<Tensor>& reference) {
  bool has_labels = false;
  for (size_t i = 0; i < ours.size(); ++i) {
    if (ours[i].rank() < 2 || ours[i].shape() != reference.at(i).shape() ||
        ours[i].dim(-1) != ours[0].dim(-1)) {
      return false;
    }
    has_labels = has_labels || !is_floating(ours[i].dtype());
  }
  return has_labels && ours.size() > 1 && ours[0].dim(-1) > 1 && ours[0].dim(-1) <= kMostProposals;
}

void keep_columns(std::vector<Tensor>& outputs, const std::vector<int64_t>& columns) {
  for (Tensor& output : outputs) {
    const std::vector<float> all = output.to_vector<float>();
    std::vector<float> kept;
    for (size_t row = 0; row < all.size(); row += output.dim(-1)) {
      for (const int64_t column : columns) kept.push_back(all[row + column]);
    }
    output = Tensor::vector(kept);
  }
}

}  // namespace

bool pair_ranked(std::vector<Tensor>& ours, std::vector<Tensor>& reference) {
  if (!is_ranked_list(ours, reference)) return false;
  const int64_t count = ours[0].dim(-1);
  std::vector<double> distances(count * count);
  for (size_t i = 0; i < ours.size(); ++i) {
    const std::vector<double> a = ours[i].to_vector<double>();
    const std::vector<double> b = reference[i].to_vector<double>();
    for (size_t row = 0; row < a.size(); row += count) {
      for (int64_t pair = 0; pair < count * count; ++pair) {
        const double gap = a[row + pair / count] - b[row + pair % count];
        distances[pair] += std::isnan(gap) ? INFINITY : gap * gap;
      }
    }
  }
  std::vector<int64_t> pairs(distances.size());
  std::iota(pairs.begin(), pairs.end(), 0);
  std::stable_sort(pairs.begin(), pairs.end(),
                   [&](int64_t a, int64_t b) { return distances[a] < distances[b]; });
  std::vector<int64_t> our_columns;
  std::vector<int64_t> their_columns;
  std::vector<bool> taken(2 * count);
  for (const int64_t pair : pairs) {
    if (static_cast<double>(our_columns.size()) >= kPairedShare * static_cast<double>(count)) break;
    if (taken[pair / count] || taken[count + pair % count]) continue;
    taken[our_columns.emplace_back(pair / count)] = true;
    taken[count + their_columns.emplace_back(pair % count)] = true;
  }
  keep_columns(ours, our_columns);
  keep_columns(reference, their_columns);
  return true;
}

}  // namespace tapetum
