#include "toolchain/operator_profile.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "toolchain/statistics.h"

namespace tapetum {
namespace {

struct Group {
  TraceEntry sum;
  int calls = 0;
};

std::vector<Group> group_by_operator_and_shape(const Trace& trace) {
  std::vector<Group> groups;
  std::map<std::pair<std::string, std::string>, size_t> places;
  for (const TraceEntry& entry : trace) {
    const auto [place, is_new] = places.try_emplace({entry.op, entry.shape}, groups.size());
    if (is_new) groups.push_back({{.op = entry.op, .shape = entry.shape}});
    Group& group = groups[place->second];
    group.sum.milliseconds += entry.milliseconds;
    group.sum.flops += entry.flops;
    ++group.calls;
  }
  return groups;
}

}  // namespace

Json profile_operators(const Trace& trace, int runs) {
  std::vector<Group> groups = group_by_operator_and_shape(trace);
  std::stable_sort(groups.begin(), groups.end(), [](const Group& left, const Group& right) {
    return left.sum.milliseconds > right.sum.milliseconds;
  });
  double total_ms = 0;
  for (const Group& group : groups) total_ms += group.sum.milliseconds;

  Json rows = Json::array();
  for (const auto& [sum, calls] : groups) {
    const bool has_rate = sum.flops > 0 && sum.milliseconds > 0;
    rows.push_back(
        {{"op", sum.op},
         {"shape", sum.shape},
         {"calls", calls / runs},
         {"ms", rounded(sum.milliseconds / runs)},
         {"percent", total_ms > 0 ? rounded(100 * sum.milliseconds / total_ms) : 0},
         {"gflops", has_rate ? Json(rounded(sum.flops / sum.milliseconds / 1e6)) : Json()}});
  }
  return rows;
}

}  // namespace tapetum
