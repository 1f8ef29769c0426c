#include "cli/summaries.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/cells.h"
#include "cli/table.h"

namespace tapetum::cli {
namespace {

/// Enough for every back end, with a few plug-ins.
constexpr size_t kMostListedRows = 24;

std::string list_objects(std::string_view key, const Json& objects) {
  std::vector<Row> rows(1);
  for (const auto& item : objects.front().items()) rows[0].push_back(label(item.key()));
  const size_t shown = std::min(objects.size(), kMostListedRows);
  for (size_t i = 0; i < shown; ++i) {
    Row& row = rows.emplace_back();
    for (const Json& value : objects[i]) row.push_back(plain(value));
  }
  std::string text = fmt::format("\n{}\n{}", label(key), format_table(rows, "", "  "));
  if (shown < objects.size()) {
    text += fmt::format("  and {} more, which --json lists\n", objects.size() - shown);
  }
  return text;
}

Row latency_row(const std::string& name, const Json& timings) {
  Row row = {name};
  for (const char* key : {"mean", "min", "p50", "p90", "p99", "max", "std"}) {
    row.push_back(fixed(timings["latency_ms"][key], 2));
  }
  row.push_back(fixed(timings["throughput"]["samples_per_sec"], 2));
  return row;
}

std::string describe_memory(const Json& report) {
  std::string peak = fixed(report["peak_rss_mib"], 0) + " MiB";
  if (!report.contains("memory")) return peak;
  return fmt::format("{} ({} after loading)", peak,
                     fixed(report["memory"]["peak_after_load_mib"], 0));
}

std::string describe_stages(const Json& whole) {
  std::vector<std::string> stages;
  for (const auto& [name, ms] : whole["stages_ms"].items())
    stages.push_back(name + " " + fixed(ms, 1));
  return fmt::format("\nEnd to end on {}, in ms: {}\n", plain(whole["image"]), join(stages));
}

std::string list_operators(const Json& operators) {
  std::vector<Row> rows = {{"operator", "shape", "calls", "ms", "share", "GFLOP/s"}};
  for (const Json& entry : operators) {
    rows.push_back({plain(entry["op"]), plain(entry["shape"]), plain(entry["calls"]),
                    fixed(entry["ms"], 3), fixed(entry["percent"], 1) + "%",
                    fixed(entry["gflops"], 1)});
    if (entry.contains("name")) rows.back().push_back(plain(entry["name"]));
  }
  return format_table(rows, "<<>>>>", "  ");
}

}  // namespace

std::string summarise_segmentation(const std::string& source, const Segmentation& segmentation,
                                   std::span<const std::string> saved_files) {
  std::vector<Row> rows = {{"object", "score", "pixels", "of image", "box"}};
  const double image_area = static_cast<double>(segmentation.width) * segmentation.height;
  std::string remarks;
  for (size_t i = 0; i < segmentation.results.size(); ++i) {
    const PromptResult& result = segmentation.results[i];
    const std::optional<Phrase>& phrase = result.prompt.phrase;
    const std::string name = phrase && phrase->text ? quote(*phrase->text) : std::to_string(i + 1);
    if (result.presence && result.instances.empty()) {
      remarks += fmt::format("  {}: nothing found (presence {:.3f})\n", name, *result.presence);
    }
    if (result.truncated) remarks += fmt::format("  {}: more than --max-instances\n", name);
    for (const Instance& instance : result.instances) {
      const Box& box = instance.box;
      rows.push_back({name, fmt::format("{:.3f}", instance.score), std::to_string(instance.area),
                      fmt::format("{:.1f}%", 100 * static_cast<double>(instance.area) / image_area),
                      fmt::format("{:.0f},{:.0f},{:.0f},{:.0f}", box.x0, box.y0, box.x1, box.y1)});
    }
  }
  const ModelIdentity& model = segmentation.model;
  std::string text = fmt::format(
      "{} ({}x{}): {:.0f} ms with {}{}{}, {}\n{}", printable(source), segmentation.width,
      segmentation.height, segmentation.timing.total(), printable(model.name),
      model.revision.empty() ? "" : "@", model.revision.substr(0, 7), name_of(model.precision),
      (rows.size() > 1 ? format_table(rows, ">>>><", "  ") : "") + remarks);
  for (const std::string& file : saved_files) text += fmt::format("  -> {}\n", printable(file));
  return text;
}

std::string summarise_performance(const Json& report) {
  const Json& info = report["benchmark_info"];
  std::string text = format_table(
      {{"model", plain(report["model"]) + (info["random_weights"] ? ", random weights" : "")},
       {"engine",
        fmt::format("{}, {}, {}, threads: {}", plain(info["device"]), plain(report["isa"]),
                    plain(report["precision"]), plain(report["threads"]))},
       {"runs",
        fmt::format("{}{}, after {} to warm up", plain(info["iterations"]),
                    info["batch_size"] == 1 ? "" : " batches of " + plain(info["batch_size"]),
                    plain(info["warmup"]))},
       {"loading", fixed(report["load_ms"], 0) + " ms"},
       {"peak memory", describe_memory(report)}});

  std::vector<Row> rows = {{"ms", "mean", "min", "p50", "p90", "p99", "max", "std", "per second"}};
  std::string operators;
  for (const auto& [role, component] : report["components"].items()) {
    rows.push_back(latency_row(role, component));
    if (component.contains("operators")) {
      operators += fmt::format("\n{}\n{}", role, list_operators(component["operators"]));
    }
  }
  if (report["components"].size() > 1) rows.push_back(latency_row("together", report));
  std::string stages;
  if (report.contains("end_to_end")) {
    rows.push_back(latency_row("end to end", report["end_to_end"]));
    stages = describe_stages(report["end_to_end"]);
  }
  return text + '\n' + format_table(rows, "<>>>>>>>>") + stages + operators;
}

std::string summarise_facts(const Json& facts) {
  constexpr std::string_view kBytes = "_bytes";
  std::vector<Row> rows;
  std::string lists;
  for (const auto& [key, value] : facts.items()) {
    if (value.is_array() && !value.empty() && value.front().is_object()) {
      lists += list_objects(key, value);
    } else if (key == "warnings") {
      for (const Json& warning : value) lists += fmt::format("warning: {}\n", plain(warning));
    } else if (key.ends_with(kBytes)) {
      rows.push_back(
          {label(key.substr(0, key.size() - kBytes.size())), format_bytes(value.get<uint64_t>())});
    } else {
      rows.push_back({label(key), plain(value)});
    }
  }
  return format_table(rows) + lists;
}

}  // namespace tapetum::cli
