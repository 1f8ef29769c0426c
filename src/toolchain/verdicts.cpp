#include "toolchain/verdicts.h"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

namespace tapetum {
namespace {

const char* name_of(Treatment treatment) {
  constexpr std::array kNames = {"folded",    "fused", "kernel",  "device",
                                 "reference", "host",  "unknown", "unsupported"};
  return kNames.at(static_cast<size_t>(treatment));
}

struct Tally {
  const NodeTreatment* worst = nullptr;
  size_t count = 0;
  std::map<Treatment, size_t> by_treatment;
};

std::vector<Tally> tally_operators(std::span<const NodeTreatment> nodes) {
  std::map<std::string, Tally> by_operator;
  for (const NodeTreatment& node : nodes) {
    Tally& tally = by_operator[node.op];
    if (tally.count++ == 0 || node.treatment > tally.worst->treatment) tally.worst = &node;
    ++tally.by_treatment[node.treatment];
  }
  std::vector<Tally> tallies;
  tallies.reserve(by_operator.size());
  for (auto& entry : by_operator) tallies.push_back(std::move(entry.second));
  std::stable_sort(tallies.begin(), tallies.end(),
                   [](const Tally& left, const Tally& right) { return left.count > right.count; });
  return tallies;
}

}  // namespace

Json list_verdicts(std::span<const NodeTreatment> nodes) {
  Json list = Json::array();
  for (const auto& [worst, count, by_treatment] : tally_operators(nodes)) {
    Json shares;
    for (const auto& [treatment, share] : by_treatment) shares[name_of(treatment)] = share;
    list.push_back({{"op", worst->op},
                    {"count", count},
                    {"verdict", name_of(worst->treatment)},
                    {"reason", worst->reason},
                    {"nodes", shares}});
  }
  return list;
}

Json classify(std::span<const NodeTreatment> nodes) {
  Json lists;
  for (const char* level : {"supported", "partial", "unsupported", "unknown"})
    lists[level] = Json::array();
  for (const Tally& tally : tally_operators(nodes)) {
    const Treatment worst = tally.worst->treatment;
    const char* beyond = worst == Treatment::kHost ? "partial" : name_of(worst);
    lists[worst <= Treatment::kReference ? "supported" : beyond].push_back(tally.worst->op);
  }
  return lists;
}

}  // namespace tapetum
