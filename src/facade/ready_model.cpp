#include "facade/ready_model.h"

#include <nlohmann/json.hpp>

#include "base/environment.h"
#include "base/text.h"
#include "hub/folders.h"
#include "runtime/backends.h"
#include "toolchain/graph_model.h"

namespace tapetum {
namespace {

/// Never falls through to the hub, as a model's id would.
std::string existing_folder(std::string_view argument, const std::string& given) {
  const std::filesystem::path folder = expand_home(given);
  if (!is_folder(folder)) fail<ModelError>("{} {} is not a folder", argument, quote(given));
  return folder;
}

}  // namespace

ModelOptions resolve_request(const LoadRequest& request, const char* variable) {
  ModelOptions options{.model = request.model_id,
                       .graphs = request.graphs,
                       .revision = request.revision,
                       .offline = request.offline,
                       .session = {.device = request.device,
                                   .provider = request.ep,
                                   .precision = parse_precision(request.precision),
                                   .threads = request.threads,
                                   .device_options = request.device_options,
                                   .opened_device = request.opened_device},
                       .observer = request.observer};
  try {
    if (request.variant != "default") options.variant = request.variant;
    resolve_placement(options.session);
  } catch (const InputError& error) {
    if (request.ep.empty()) throw;
    fail<InputError>("ep: {}", error.what());
  }
  if (!request.weights_dir.empty()) {
    options.model = existing_folder("weights_dir", request.weights_dir);
  } else if (const auto folder = variable != nullptr ? environment(variable) : std::nullopt) {
    options.model = existing_folder(variable, *folder);
  }
  return options;
}

void ReadyModel::warm_up(const Cancellation* cancellation) {
  if (warmup_ms_ >= 0) return;
  const Stopwatch watch;
  rehearse(cancellation);
  warm_up_devices(cancellation);
  warmup_ms_ = watch.elapsed_ms();
}

Json ReadyModel::info() const {
  Json info = *facts_;
  const double warmup_ms = warmup_ms_;
  info["warmup_ms"] = warmup_ms < 0 ? Json() : Json(warmup_ms);
  info["warm_variants"] = warmup_ms < 0 ? Json::array() : Json::array({"default"});
  return info;
}

void ReadyModel::introduce(const ModelOptions& options, const ModelIdentity& identity,
                           const std::filesystem::path& weights, const Json& facts) {
  const Placement placement = resolve_placement(options.session);
  Json all = describe_origin(options, identity, placement);
  all["isa"] = placement.isa;
  all["threads"] = placement.threads;
  const std::string card = choose_route(options.session).backend->describe_device(options.session);
  if (!card.empty()) all["card"] = parse_json(card, "the card's description");
  all["weights"] = {{"repo", identity.revision.empty() ? Json() : Json(identity.name)},
                    {"revision", all["revision"]},
                    {"path", weights.native()}};
  all["variant"] = "default";
  all.update(facts);
  all["load_ms"] = loading_.elapsed_ms();
  facts_ = std::make_shared<const Json>(std::move(all));
}

}  // namespace tapetum
