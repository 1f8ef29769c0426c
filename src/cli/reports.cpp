// The commands whose result is one JSON document.

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/function_ref.h"
#include "base/text.h"
#include "cli/bundles/launch.h"
#include "cli/commands.h"
#include "cli/output_guard.h"
#include "cli/recordings/recordings.h"
#include "cli/report.h"
#include "cli/summaries.h"
#include "models/catalog/catalog.h"
#include "toolchain/inspect.h"
#include "toolchain/system_report.h"

namespace tapetum::cli {

void report(const CommonArguments& common, Console& console, FunctionRef<Json()> produce,
            std::string (*summarise)(const Json&), std::vector<std::string> inputs) {
  inputs.push_back(common.model.model);
  OutputGuard guard(inputs, common.overwrite);
  for (const std::string& output : common.outputs) {
    if (!to_lower(output).ends_with(".json")) {
      fail<InputError>("-o {} must end in .json: this command saves a report", quote(output));
    }
    guard.claim(output, output, false);
  }
  const Json document = produce();
  throw_if_cancelled(console.cancellation());
  for (const std::string& output : common.outputs) {
    write_file_atomically(output, dump_json(document, 2) + '\n');
  }
  if (common.json) {
    console.print(dump_json(document) + '\n');
  } else if (common.outputs.empty() || !console.quiet()) {
    console.print(summarise(document));
  }
}

void run_perf(const PerfOptions& options, const CommonArguments& common, Console& console) {
  const auto produce = [&] {
    console.status(options.duration ? fmt::format("Timing for {} s", *options.duration)
                                    : fmt::format("Timing {} + {} runs; --iterations sets how many",
                                                  options.warmup, options.iterations));
    return measure_performance(common.model, options);
  };
  report(common, console, produce, summarise_performance, {options.inputs.shape_config});
}

void run_inspect(const CommonArguments& common, Console& console) {
  if (common.model.model.empty()) {
    fail<InputError>("say what to inspect: an image, weights, a model's folder or a hub id");
  }
  if (is_recording(common.model.model)) return inspect_recording(common, console);
  const auto produce = [&] { return inspect(common.model.model, common.model); };
  report(common, console, produce, summarise_facts);
}

void run_sys(const CommonArguments& common, Console& console) {
  const auto produce = [] { return describe_system(); };
  report(common, console, produce, summarise_facts);
}

void run_pull(const CommonArguments& common, Console& console) {
  if (common.model.model.empty()) {
    fail<InputError>("say which model to pull, as in: tapetum pull facebook/sam2.1-hiera-tiny");
  }
  const auto produce = [&] {
    ModelOptions model = common.model;
    const auto bundle =
        bundles::find_bundle(model.model, {model.revision, model.offline}, model.observer);
    if (bundle) take_weights(*bundle, model);
    const PulledModel pulled = pull_model(model);
    Json found = {{"model", pulled.name},
                  {"revision", pulled.revision.empty() ? Json() : Json(pulled.revision)},
                  {"path", pulled.folder.native()}};
    if (!bundle) return found;
    found.update({{"path", bundle->folder.native()},
                  {"weights_path", pulled.folder.native()},
                  {"bundle", bundle->name}});
    return found;
  };
  report(common, console, produce,
         [](const Json& pulled) { return pulled["path"].get<std::string>() + '\n'; });
}

}  // namespace tapetum::cli
