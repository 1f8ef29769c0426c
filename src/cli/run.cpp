#include "cli/run.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"
#include "cli/output_guard.h"
#include "cli/table.h"
#include "formats/npz.h"
#include "formats/onnx/reader.h"
#include "toolchain/graph_inputs.h"
#include "toolchain/graph_model.h"

namespace tapetum::cli {
namespace {

/// The figures are of the finite elements, and null if there is none.
Json describe_output(const NamedTensor& output) {
  std::vector<double> numbers = output.tensor.to_vector<double>();
  const size_t non_finite = std::erase_if(numbers, [](double x) { return !std::isfinite(x); });
  double mean = 0;
  for (const double number : numbers) mean += number / static_cast<double>(numbers.size());
  const auto [least, most] = std::minmax_element(numbers.begin(), numbers.end());
  return {{"name", output.name},
          {"dtype", name_of(output.tensor.dtype())},
          {"shape", output.tensor.shape()},
          {"min", numbers.empty() ? Json() : Json(*least)},
          {"mean", numbers.empty() ? Json() : Json(mean)},
          {"max", numbers.empty() ? Json() : Json(*most)},
          {"non_finite", non_finite}};
}

std::string summarise_run(const Json& report, std::span<const std::string> saved) {
  std::vector<Row> rows = {{"output", "type", "min", "mean", "max", "not finite"}};
  for (const Json& output : report["outputs"]) {
    Row& row = rows.emplace_back();
    row.push_back(printable(output["name"].get<std::string>()));
    row.push_back(output["dtype"].get<std::string>() + to_string(output["shape"].get<Shape>()));
    for (const char* key : {"min", "mean", "max"}) {
      row.push_back(output[key].is_null() ? "-" : fmt::format("{:.5g}", output[key].get<double>()));
    }
    row.push_back(output["non_finite"].dump());
  }
  const Json& timing = report["timing_ms"];
  std::string text =
      format_table(rows, "<<>>>>") +
      fmt::format("Loaded in {:.0f} ms and ran in {:.1f} ms, on {} in {}\n",
                  timing["load"].get<double>(), timing["run"].get<double>(),
                  report["device"].get<std::string>(), report["precision"].get<std::string>());
  for (const std::string& file : saved) text += fmt::format("Saved {}\n", printable(file));
  return text;
}

void claim_outputs(const std::string& input_data, const CommonArguments& common) {
  const std::vector<std::string> inputs = {common.model.model, input_data};
  OutputGuard guard(inputs, common.overwrite);
  for (const std::string& output : common.outputs) {
    if (!to_lower(output).ends_with(".npz")) {
      fail<InputError>("-o {} must end in .npz: this command saves arrays", quote(output));
    }
    guard.claim(output, output, false);
  }
}

std::vector<NamedTensor> execute(const Session& session, std::span<const Tensor> inputs,
                                 const Console& console) {
  std::vector<NamedTensor> outputs;
  const std::vector<Tensor> results = session.run(inputs, {.cancellation = console.cancellation()});
  for (size_t i = 0; i < results.size(); ++i) {
    // A graph may list one output twice.
    const std::string& name = session.outputs()[i].name;
    if (std::ranges::count(outputs, name, &NamedTensor::name) == 0) {
      outputs.push_back({name, results[i]});
    }
  }
  return outputs;
}

}  // namespace

void run_onnx(const std::string& input_data, const CommonArguments& common, Console& console) {
  claim_outputs(input_data, common);
  SessionOptions options = common.model.session;
  if (options.precision == Precision::kAuto) options.precision = Precision::kFp32;
  resolve_placement(options);  // A mistyped device should not cost a download.
  std::vector<NamedTensor> arrays;
  if (!input_data.empty()) arrays = read_arrays(input_data);

  Stopwatch stopwatch;
  const GraphLocation location = locate_graph(common.model);
  const Session session(OnnxFile(location.path).graph({location.fetch, common.model.observer}),
                        options);
  const double load_ms = stopwatch.lap_ms();
  const std::vector<NamedTensor> outputs =
      execute(session, match_inputs(std::move(arrays), session.inputs(), input_data), console);
  const double run_ms = stopwatch.lap_ms();

  throw_if_cancelled(console.cancellation());
  for (const std::string& file : common.outputs) write_npz(file, outputs);
  if (!common.json && !common.outputs.empty() && console.quiet()) return;
  Json report = {{"model", common.model.model},
                 {"device", session.placement().device},
                 {"precision", name_of(session.placement().precision)},
                 {"timing_ms", {{"load", load_ms}, {"run", run_ms}}},
                 {"outputs", Json::array()}};
  for (const NamedTensor& output : outputs) report["outputs"].push_back(describe_output(output));
  console.print(common.json ? dump_json(report) + '\n' : summarise_run(report, common.outputs));
}

}  // namespace tapetum::cli
