#include "models/ptv3/buckets.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "base/arithmetic.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"
#include "models/ptv3/voxels.h"

namespace tapetum::ptv3 {
namespace {

/// An attention window, so that no stage's last one is cut short.
constexpr int64_t kCapacityStep = 512;
constexpr std::string_view kLadder =
    "16k,24k,32k,40k,48k,56k,64k,80k,96k,112k,128k,144k,160k,192k,224k";

/// Each stage's capacity for a thousand voxels of the first. "p2" has the node's own proportions,
/// and "p3" suits denser clouds, which shrink more as they are pooled.
using Profile = std::array<int64_t, kCapacities.size()>;
constexpr Profile kSparseProfile = {1000, 700, 420, 210, 106};
constexpr Profile kDenseProfile = {1000, 650, 360, 170, 75};

std::vector<std::string> listed_in(const char* variable, std::string_view otherwise) {
  std::string text = to_lower(trim(environment(variable).value_or("")));
  if (text.empty() || text == "ladder") text = otherwise;
  std::vector<std::string> words;
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find(',', begin), text.size());
    words.emplace_back(trim(std::string_view(text).substr(begin, end - begin)));
    begin = end + 1;
  }
  return words;
}

std::set<int64_t> thousands_of_voxels() {
  std::set<int64_t> all;
  for (const std::string& word : listed_in("PTV3_BUCKETS", kLadder)) {
    int64_t thousands = 0;
    const char* digits = word.c_str() + (word.starts_with('n') ? 1 : 0);
    const char* rest = std::from_chars(digits, word.c_str() + word.size(), thousands).ptr;
    if (std::string_view(rest) != "k" || thousands < 1 || thousands > kCapacities[0] / 1000) {
      fail<InputError>(
          "PTV3_BUCKETS must be 'ladder' or sizes from 1k to 256k, as in 32k,80k; got {}",
          quote(word));
    }
    if (thousands * 1000 < kCapacities[0]) all.insert(thousands);
  }
  return all;
}

struct Rung {
  std::string name;
  Profile capacities;
};

tenstorrent::Bucket bucket_of(const Rung& rung, const Package& package) {
  const std::map<std::string, TensorInfo> tables = describe_tables(package);
  std::map<std::string, int64_t> sizes;
  for (int stage = 0; stage < package.stages(); ++stage) {
    sizes[tables.at(features_name(stage)).dim(0).text()] =
        rung.capacities[std::min<size_t>(stage, rung.capacities.size() - 1)];
  }
  tenstorrent::Bucket bucket{rung.name};
  for (const auto& [name, info] : tables) {
    for (const Dim& dim : info.shape) {
      int64_t& size = bucket.shapes[name].emplace_back();
      for (const auto& [symbols, factor] : dim.all_terms()) {
        size += factor * (symbols.empty() ? 1 : sizes.at(symbols[0]));
      }
    }
  }
  return bucket;
}

}  // namespace

std::vector<tenstorrent::Bucket> capacity_buckets(const Package& package) {
  const std::vector<std::string> profiles = listed_in("PTV3_POOL_PROFILES", "p2,p3");
  std::vector<Rung> rungs;
  for (const std::string& profile : std::set(profiles.begin(), profiles.end())) {
    if (profile != "p2" && profile != "p3") {
      fail<InputError>("PTV3_POOL_PROFILES must list p2, p3 or both; got {}", quote(profile));
    }
    const bool is_dense = profile == "p3";
    for (const int64_t thousands : thousands_of_voxels()) {
      Rung rung{fmt::format("n{}k{}", thousands, is_dense ? "_p3" : ""),
                is_dense ? kDenseProfile : kSparseProfile};
      for (int64_t& capacity : rung.capacities) {
        capacity = round_up(capacity * thousands, kCapacityStep);
      }
      rungs.push_back(rung);
    }
  }
  // Each stage has twice the channels of the one before.
  const auto cost = [](const Rung& rung) {
    int64_t sum = 0;
    for (size_t stage = 0; stage < rung.capacities.size(); ++stage) {
      sum += rung.capacities[stage] << stage;
    }
    return sum;
  };
  std::stable_sort(rungs.begin(), rungs.end(),
                   [&](const Rung& a, const Rung& b) { return cost(a) < cost(b); });
  rungs.push_back({"n256k", kCapacities});
  std::vector<tenstorrent::Bucket> buckets;
  buckets.reserve(rungs.size());
  for (const Rung& rung : rungs) buckets.push_back(bucket_of(rung, package));
  return buckets;
}

}  // namespace tapetum::ptv3
