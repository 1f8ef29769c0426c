#include "cli/analyze.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/cells.h"
#include "cli/report.h"
#include "cli/table.h"
#include "toolchain/analyze.h"

namespace tapetum::cli {
namespace {

/// As in "fused", or "12 folded, 3 kernel".
std::string describe_shares(const Json& verdict) {
  if (verdict["nodes"].size() == 1) return plain(verdict["verdict"]);
  std::vector<std::string> parts;
  for (const auto& [treatment, count] : verdict["nodes"].items()) {
    parts.push_back(fmt::format("{} {}", plain(count), treatment));
  }
  return join(parts);
}

/// A reason is shown where it calls for attention.
std::string list_operators(const std::string& heading, const Json& verdicts) {
  std::vector<Row> rows = {{heading, "count", "verdict"}};
  for (const Json& verdict : verdicts) {
    const bool is_fault = verdict["verdict"] == "unsupported" || verdict["verdict"] == "host";
    rows.push_back({plain(verdict["op"]), plain(verdict["count"]),
                    describe_shares(verdict) + (is_fault ? ": " + plain(verdict["reason"]) : "")});
  }
  return verdicts.empty() ? "" : format_table(rows, "<>", "  ");
}

std::string describe_component(const std::string& role, const Json& component) {
  std::vector<Row> rows = {{"module", "operators"}};
  for (const Json& module : component["modules"]) {
    const std::string repeats = module["repeats"] == 1 ? "" : " x" + plain(module["repeats"]);
    rows.push_back({plain(module["name"]) + repeats, plain(module["operators"])});
  }
  if (component["unmapped"] != 0) rows.push_back({"(none named)", plain(component["unmapped"])});
  const Json& opset = component["opset_version"];
  const std::string rewritten = list_operators("after rewrites", component["rewritten_operators"]);
  return fmt::format("\n{}: {} operators of {} types{}\n{}{}{}", role,
                     plain(component["total_operators"]), plain(component["unique_operator_types"]),
                     opset.is_null() ? "" : ", opset " + plain(opset),
                     component["mapped"] == 0 ? "" : format_table(rows, "<>", "  "),
                     rewritten.empty() || component["mapped"] == 0 ? "" : "\n", rewritten);
}

std::string describe_result(const Json& result) {
  std::string verdict = result["runtime_support"] ? "supported" : plain(result["reason"]);
  if (result["runtime_support"] && !result["available"]) {
    verdict += ", but not usable here: " + plain(result["reason"]);
  }
  if (const Json& share = result["flops_on_device"]; !share.is_null()) {
    verdict += fmt::format("\n  {:.1f}% of its FLOPs are on the device", 100 * share.get<double>());
  }
  // Where the back end could not be asked and declines nothing, the list would say nothing.
  const bool informative = result["available"] || result["has_warnings"] || result["has_errors"];
  return fmt::format("\n{} on {}: {}\n{}", plain(result["ep_type"]), plain(result["device_type"]),
                     verdict, informative ? list_operators("as given", result["operators"]) : "");
}

std::string summarise_analysis(const Json& report) {
  std::string text = plain(report["metadata"]["model_path"]) + '\n';
  for (const auto& [role, part] : report["components"].items())
    text += describe_component(role, part);
  bool any_supported = false;
  for (const Json& result : report["results"]) {
    text += describe_result(result);
    any_supported = any_supported || result["runtime_support"];
  }
  if (!any_supported) return text;
  return text + '\n' +
         format_table(
             {{"kernel", "vectorised, on its own"},
              {"fused", "vectorised with its neighbours, or absorbed by a rewrite"},
              {"folded", "costs nothing in a run"},
              {"device", "handed to the device or provider"},
              {"host", "declined by it, and left to the CPU"},
              {"reference", "plain, slow code; 'tapetum perf --op-tracing' shows if it matters"}});
}

}  // namespace

ExitCode run_analyze(const CommonArguments& common, Console& console) {
  bool supported = false;
  const auto produce = [&] {
    Json analysis = analyze(common.model);
    supported = is_fully_supported(analysis);
    return analysis;
  };
  report(common, console, produce, summarise_analysis);
  return supported ? kDone : kFailed;
}

}  // namespace tapetum::cli
