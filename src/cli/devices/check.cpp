#include "cli/devices/check.h"

#include <nlohmann/json.hpp>

#include "cli/cells.h"
#include "cli/report.h"
#include "cli/table.h"

namespace tapetum::cli {
namespace {

std::string summarise_check(const Json& report) {
  const bool timed = report["iterations"] != 0;
  std::vector<Row> rows = {{"network", "output", "SQNR dB", "", "ms", "our CPU ms"}};
  for (const auto& [role, network] : report["components"].items()) {
    bool is_first = true;
    for (const auto& [name, output] : network["outputs"].items()) {
      const bool same = output["max_abs_diff"] == 0;
      Row row = {is_first ? role : "", plain(name), same ? "exact" : fixed(output["sqnr_db"], 1),
                 output["agrees"] ? "agrees" : "DIFFERS"};
      for (const char* key : {"latency_ms", "reference_latency_ms"}) {
        row.push_back(is_first && timed ? fixed(network[key], 1) : "");
      }
      rows.push_back(row);
      is_first = false;
    }
  }
  return fmt::format(
      "{}{}: {} on {}, {}\n{}{} our CPU in fp32, at {} dB\n", plain(report["model"]),
      report["random_weights"] ? " (made-up weights)" : "", plain(report["ep"]),
      plain(report["device"]), plain(report["precision"]), format_table(rows, "<<><>>", "  "),
      report["agrees"] ? "Agrees with" : "DIFFERS from", fixed(report["least_sqnr_db"], 0));
}

}  // namespace

ExitCode run_check(const CheckOptions& options, const CommonArguments& common, Console& console) {
  bool agrees = false;
  const auto produce = [&] {
    console.status("Running each network on the device, and then on the CPU");
    Json verdict = check_device(common.model, options);
    agrees = verdict["agrees"];
    return verdict;
  };
  report(common, console, produce, summarise_check);
  return agrees ? kDone : kFailed;
}

}  // namespace tapetum::cli
