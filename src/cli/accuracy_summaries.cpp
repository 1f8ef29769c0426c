#include "cli/accuracy_summaries.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "cli/cells.h"
#include "cli/table.h"

namespace tapetum::cli {
namespace {

std::string describe_side(const Json& side) {
  std::string name = plain(side["model"]);
  if (side.contains("model_path")) {
    std::vector<std::string> paths;
    for (const Json& path : side["model_path"]) paths.push_back(plain(path));
    name = join(paths, " + ");
  } else if (!side["revision"].is_null()) {
    name += "@" + plain(side["revision"]).substr(0, 7);
  }
  return fmt::format("{}, {}, {}", name, plain(side["precision"]), plain(side["device"]));
}

void add_dataset_rows(const Json& report, std::vector<Row>& rows) {
  const Json& dataset = report["dataset"];
  const Json& metrics = report["metrics"];
  const bool boxes = dataset["columns_mapping"]["prompt_mode"] == "bbox";
  rows.push_back(
      {"data set", plain(dataset["path"]) +
                       (dataset["split"].is_null() ? "" : ", " + plain(dataset["split"]))});
  rows.push_back({"samples", fmt::format("{} of {} objects, in {} images, by {}",
                                         plain(metrics["num_samples"]), plain(dataset["objects"]),
                                         plain(metrics["num_images"]), boxes ? "box" : "point")});
  std::vector<std::string> left_out;
  for (const auto& [key, words] : {std::pair{"num_failed", "failed"},
                                   {"num_skipped", "empty"},
                                   {"num_filtered", "too small or large"},
                                   {"num_crowds", "marked as crowds"}}) {
    if (metrics[key] != 0) left_out.push_back(fmt::format("{} {}", plain(metrics[key]), words));
  }
  if (!left_out.empty()) rows.push_back({"left out", join(left_out)});
}

void add_mask_rows(const Json& report, std::vector<Row>& rows) {
  const Json& metrics = report["metrics"];
  rows.push_back({"mask IoU",
                  fmt::format("{} on average, {} at worst ({})", fixed(metrics["mask_iou"], 4),
                              fixed(metrics["mask_iou_min"], 4), plain(report["worst"]["image"]))});
  rows.push_back({"mask Dice", fixed(metrics["mask_dice"], 4)});
  if (!report.contains("gate")) return;
  rows.push_back(
      {"mIoU",
       fmt::format("{} against the reference's {} ({:+.4f})", fixed(metrics["mIoU"], 4),
                   fixed(metrics["reference_mIoU"], 4), metrics["mIoU_change"].get<double>())});
  const Json& gate = report["gate"];
  rows.push_back(
      {"gate", fmt::format("{} (needs mask IoU {}, mIoU within {}, no failed sample)",
                           gate["passed"] ? "passed" : "FAILED", plain(gate["min_mask_iou"]),
                           plain(gate["max_mIoU_change"]))});
}

std::string brief(const Json& number) { return fmt::format("{:.3g}", number.get<double>()); }

std::string list_outputs(const Json& metrics) {
  if (!metrics.contains("mse_mean")) return "";
  std::vector<Row> rows = {
      {"output", "cosine", "SQNR dB", "worst", "PSNR dB", "MSE", "max |diff|"}};
  for (const auto& [name, mse] : metrics["mse_mean"].items()) {
    rows.push_back({printable(name), fixed(metrics["cosine_similarity_mean"][name], 6),
                    fixed(metrics["sqnr_db_mean"][name], 1), fixed(metrics["sqnr_db_min"][name], 1),
                    fixed(metrics["psnr_db_mean"][name], 1), brief(mse),
                    brief(metrics["max_abs_diff_max"][name])});
  }
  return '\n' + format_table(rows, "<>>>>>>");
}

std::string describe_divergence(const Json& divergence) {
  const Json& layers = divergence["layers"];
  const Json& first = divergence["first"];
  // A search that stopped at the first is shown with a few layers before it.
  constexpr size_t kContext = 4;
  const bool stopped = !layers.empty() && layers.back() == first;
  std::vector<Row> rows = {{"layer", "operator", "SQNR dB", "cosine"}};
  for (size_t i = stopped ? layers.size() - std::min(layers.size(), kContext) : 0;
       i < layers.size(); ++i) {
    const Json& layer = layers[i];
    rows.push_back({plain(layer["name"]), plain(layer["op"]), fixed(layer["sqnr_db"], 1),
                    fixed(layer["cosine_similarity"], 6), layer == first ? "<- first" : ""});
  }
  const std::string verdict = first.is_null() ? plain(divergence["note"])
                                              : fmt::format("{}, in the {}", plain(first["name"]),
                                                            plain(first["component"]));
  const bool lists = divergence["all_layers"] ? !layers.empty() : stopped;
  return fmt::format("\nFirst layer below {:g} dB: {}\n{}",
                     divergence["threshold_db"].get<double>(), verdict,
                     lists ? format_table(rows, "<<>>", "  ") : "");
}

}  // namespace

std::string summarise_evaluation(const Json& report) {
  std::vector<Row> rows = {{"model", describe_side(report)}};
  add_dataset_rows(report, rows);
  rows.insert(rows.end(), {{},
                           {"mIoU", fixed(report["metrics"]["mIoU"], 4)},
                           {"Dice", fixed(report["metrics"]["dice"], 4)}});
  return format_table(rows);
}

std::string summarise_comparison(const Json& report) {
  std::vector<Row> rows = {{"model", describe_side(report)},
                           {"reference", describe_side(report["reference"])}};
  const std::string count = plain(report["num_samples"]);
  if (report.contains("dataset")) {
    add_dataset_rows(report, rows);
  } else if (report.contains("worst")) {
    rows.push_back({"prompts", count});
  } else {
    rows.push_back(
        {"samples", report["seed"].is_null()
                        ? fmt::format("{}, from {}", count, plain(report["input_data"]))
                        : fmt::format("{}, made up with seed {}", count, plain(report["seed"]))});
  }
  if (report.contains("worst")) {
    rows.emplace_back();
    add_mask_rows(report, rows);
  }
  return format_table(rows) + list_outputs(report["metrics"]) +
         describe_divergence(report["divergence"]);
}

}  // namespace tapetum::cli
