#include "toolchain/compare.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "toolchain/compare_masks.h"
#include "toolchain/graph_model.h"
#include "toolchain/similarity.h"

namespace tapetum {
namespace {

constexpr int kMadeUpSamples = 100;

/// The same inputs, in the order and types that `to` wants.
std::vector<Tensor> rearranged(const std::vector<Tensor>& inputs, const Session& from,
                               const Session& to) {
  std::vector<Tensor> result;
  const std::vector<Port>& given = from.inputs();
  for (const Port& port : to.inputs()) {
    const auto found = std::find_if(given.begin(), given.end(),
                                    [&](const Port& other) { return other.name == port.name; });
    if (found == given.end()) {
      fail<InputError>("the reference has an input {}, which the model lacks", quote(port.name));
    }
    result.push_back(inputs[found - given.begin()].cast(port.info.dtype));
  }
  return result;
}

Json compare_graphs(const ModelOptions& model, const ModelOptions& reference,
                    const CompareOptions& options) {
  const auto [our_identity, ours] = load_graph(model);
  const auto [their_identity, theirs] = load_graph(reference);
  const InputSource source(ours.inputs(), options.inputs, model.observer);
  const std::optional<int> asked = options.sampling.samples;
  if (asked && *asked < 1) fail<InputError>("samples must be 1 or more, not {}", *asked);
  const int64_t count = source.count()
                            ? std::min<int64_t>(*source.count(), asked.value_or(INT32_MAX))
                            : asked.value_or(kMadeUpSamples);
  const RunOptions run{.cancellation = model.observer.cancellation};

  SimilarityTally tally;
  RecordedPair worst;
  double worst_db = 0;
  for (int64_t index = 0; index < count; ++index) {
    if (options.sampling.on_image) options.sampling.on_image(index, count);
    const std::vector<Tensor> inputs = source.sample(index, options.sampling.seed);
    ours.run(inputs, run);
    theirs.run(rearranged(inputs, ours, theirs), run);
    const RecordedPair pair{std::string(kGraphRole), ours.record(), theirs.record()};
    double least_db = INFINITY;
    for (const auto& [name, measured] : compare_outputs(pair)) {
      tally.add(name, measured);
      least_db = std::min(least_db, measured.sqnr_db);
    }
    if (tally.empty()) {
      fail<InputError>("{} and {} have no output of the same name and shape", quote(model.model),
                       quote(reference.model));
    }
    if (index == 0 || least_db < worst_db) std::tie(worst, worst_db) = std::tie(pair, least_db);
  }

  Json report = describe_origin(model, our_identity, ours.placement());
  report["mode"] = "compare";
  report["reference"] = describe_origin(reference, their_identity, theirs.placement());
  report["input_data"] = source.count() ? Json(options.inputs.input_data) : Json();
  report["seed"] = source.count() ? Json() : Json(options.sampling.seed);
  report["num_samples"] = count;
  report["metrics"] = tally.to_json();
  report["divergence"] = find_divergence({&worst, 1}, options.divergence, run.cancellation);
  return report;
}

}  // namespace

Json compare(ModelOptions model, ModelOptions reference, const CompareOptions& options) {
  model.session.keep = reference.session.keep = Keep::kGraphAndLastRun;
  const bool has_dataset = !options.sampling.location.path.empty();
  const bool has_pictures = has_dataset || !options.images.empty() || !options.prompts.empty();
  if (names_a_graph(model) != names_a_graph(reference)) {
    fail<InputError>("one side is a lone graph and the other a whole model; give two of a kind");
  }
  if (names_a_graph(model)) {
    if (!has_pictures) return compare_graphs(model, reference, options);
    fail<InputError>(
        "{} is a lone graph, which takes --input-data and no images or prompts; name "
        "both graphs with -m ROLE=PATH to compare masks",
        quote(model.model));
  }
  if (options.inputs.any()) {
    fail<InputError>(
        "--input-data, --batch-size and --shape-config are for a lone .onnx file; a "
        "whole model takes images or --dataset");
  }
  if (has_dataset ? !options.images.empty() || !options.prompts.empty() : options.images.empty()) {
    fail<InputError>("say what to compare on: either images, with any prompts, or a --dataset");
  }
  return compare_masks(model, reference, options);
}

}  // namespace tapetum
