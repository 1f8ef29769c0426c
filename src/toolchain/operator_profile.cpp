#include "toolchain/operator_profile.h"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "toolchain/statistics.h"

namespace tapetum {
namespace {

struct Group {
  TraceEntry sum;
  int calls = 0;
};

std::vector<Group> group_entries(const Trace& trace, bool by_name) {
  std::vector<Group> groups;
  std::map<std::array<std::string, 3>, size_t> places;
  for (const TraceEntry& entry : trace) {
    const auto [place, is_new] =
        places.try_emplace({entry.op, entry.shape, by_name ? entry.name : ""}, groups.size());
    if (is_new) groups.push_back({{.op = entry.op, .name = entry.name, .shape = entry.shape}});
    Group& group = groups[place->second];
    group.sum.milliseconds += entry.milliseconds;
    group.sum.flops += entry.flops;
    ++group.calls;
  }
  return groups;
}

}  // namespace

Json profile_operators(const Trace& trace, int runs, TraceDetail detail) {
  const bool by_name = detail == TraceDetail::kDetail;
  std::vector<Group> groups = group_entries(trace, by_name);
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
         {"flops", static_cast<int64_t>(sum.flops / runs)},
         {"gflops", has_rate ? Json(rounded(sum.flops / sum.milliseconds / 1e6)) : Json()}});
    if (by_name) rows.back()["name"] = sum.name;
  }
  return rows;
}

}  // namespace tapetum
