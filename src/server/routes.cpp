#include "server/routes.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "hub/url.h"
#include "server/inference_protocol.h"
#include "server/label_studio/backend.h"
#include "server/multipart.h"
#include "server/openapi.h"
#include "server/page.h"
#include "server/status.h"

namespace tapetum::server {
namespace {

void answer_operation(Exchange& exchange) {
  const Request& request = exchange.request;
  const ServiceOperation& operation = *exchange.operation;
  const std::string_view type = request.header("content-type");
  // Whatever else it claims to be is read as JSON, as `curl -d` needs.
  Json fields = to_lower(type).starts_with("multipart/form-data")
                    ? read_multipart(type, request.body, operation.request)
                    : BodyParser().parse(request.body);
  exchange.follow(exchange.service().begin(operation, std::move(fields)),
                  [](const Call& call) { return json_response(call.reply()); });
}

void answer_preflight(Exchange& exchange) {
  exchange.response = {
      204,
      {{"Access-Control-Allow-Methods", "GET, POST"},
       {"Access-Control-Allow-Headers",
        "Authorization, Content-Type, Inference-Header-Content-Length, X-Request-Id"},
       {"Access-Control-Max-Age", "600"}}};
}

constexpr bool kPerModel = true;
constexpr std::string_view kOperationPattern = "/{operation}";

/// The first that matches is taken. openapi.json describes them to clients.
constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/", Needs::kNothing, answer_page},
    {"GET", "/web/{file}", Needs::kNothing, answer_page},
    {"GET", "/health", Needs::kNothing, answer_health},
    {"GET", "/v1/models", Needs::kNothing, answer_model_list},
    {"GET", "/info", Needs::kLoadedModels, answer_info, kPerModel},
    {"GET", "/metrics", Needs::kKey, answer_metrics},
    {"GET", "/openapi.json", Needs::kLoadedModels, answer_openapi},
    {"GET", "/v2", Needs::kKey, answer_server_metadata},
    {"GET", "/v2/health/live", Needs::kNothing, answer_live},
    {"GET", "/v2/health/ready", Needs::kNothing, answer_ready},
    {"GET", "/v2/models/{model}", Needs::kLoadedModels, answer_model_metadata},
    {"GET", "/v2/models/{model}/ready", Needs::kNothing, answer_model_ready},
    {"POST", "/v2/models/{model}/infer", Needs::kLoadedModels, answer_infer},
    {"GET", "/label-studio/health", Needs::kNothing, answer_health, kPerModel},
    {"POST", "/label-studio/setup", Needs::kLoadedModels, label_studio::answer_setup, kPerModel},
    {"POST", "/label-studio/predict", Needs::kLoadedModels, label_studio::answer_predict,
     kPerModel},
    {"POST", "/label-studio/webhook", Needs::kLoadedModels, label_studio::answer_event, kPerModel},
    {"POST", kOperationPattern, Needs::kLoadedModels, answer_operation, kPerModel},
});

using Segments = std::vector<std::string>;

Segments split_path(std::string_view path) {
  Segments segments;
  while (path.starts_with('/')) {
    const size_t end = std::min(path.find('/', 1), path.size());
    segments.push_back(percent_decode(path.substr(1, end - 1)));
    path.remove_prefix(end);
  }
  return segments;
}

/// A path without the parts that several routes share.
struct Address {
  Segments segments;
  std::optional<std::string> model;
  bool under_models = false;

  explicit Address(std::string_view path) : segments(split_path(path)) {
    const auto begin = segments.begin();
    if (segments.size() > 2 && segments[0] == "models") {
      model = segments[1];
      under_models = true;
      segments.erase(begin, begin + 2);
    } else if (segments.size() > 2 && segments[0] == "v2" && segments[1] == "models") {
      model = segments[2];
      if (segments.size() > 4 && segments[3] == "versions" && segments[4] == kModelVersion) {
        segments.erase(begin + 3, begin + 5);
      }
    }
  }

  bool matches(const Route& route) const {
    const Segments pattern = split_path(route.pattern);
    return (route.per_model || !under_models) &&
           std::equal(pattern.begin(), pattern.end(), segments.begin(), segments.end(),
                      [](const std::string& wanted, const std::string& given) {
                        return wanted.starts_with('{') || wanted == given;
                      });
  }
};

template <class Item>
const Item* find_named(const std::vector<Item>& items, std::string_view name) {
  const auto found =
      std::find_if(items.begin(), items.end(), [&](const Item& item) { return item.name == name; });
  return found == items.end() ? nullptr : &*found;
}

}  // namespace

const Route* find_route(Exchange& exchange) {
  const Site& site = exchange.site;
  const Address address(exchange.request.path());
  const auto* route = std::find_if(kRoutes.begin(), kRoutes.end(),
                                   [&](const Route& known) { return address.matches(known); });
  if (route == kRoutes.end()) return nullptr;
  exchange.model = address.model ? find_named(site.models, *address.model) : &site.models.front();
  if (route->pattern != kOperationPattern) {
    exchange.route = route->pattern;
    return route;
  }
  // Only a loaded model knows its operations.
  if (exchange.model == nullptr || !site.loaded) {
    return exchange.request.method == route->method ? route : nullptr;
  }
  exchange.operation = find_named(exchange.service().operations(), address.segments.front());
  if (exchange.operation == nullptr) return nullptr;
  exchange.route = "/" + exchange.operation->name;
  return route;
}

void check_route(Exchange& exchange, const Route* route) {
  const Request& request = exchange.request;
  if (route == nullptr) {
    throw Refusal(404, "not_found",
                  fmt::format("there is nothing at {}; /openapi.json lists the routes",
                              quote(request.path())));
  }
  if (exchange.model == nullptr) {
    throw Refusal(404, "model_not_found",
                  fmt::format("no model is named {}; /v1/models lists them",
                              quote(Address(request.path()).model.value_or(""))));
  }
  if ((request.method == "HEAD" ? "GET" : request.method) != route->method) {
    exchange.response.headers["Allow"] = route->method == "GET" ? "GET, HEAD" : route->method;
    throw Refusal(405, "method_not_allowed",
                  fmt::format("{} takes {}", quote(request.path()), route->method));
  }
  // Loading may have ended since the route was found without its operation.
  const bool lacks_operation = route->pattern == kOperationPattern && exchange.operation == nullptr;
  if (lacks_operation || (route->needs == Needs::kLoadedModels && !exchange.site.loaded)) {
    throw Refusal(503, "loading", "the model is still loading; try again shortly");
  }
}

const Route& preflight_route() {
  static constexpr Route kPreflight = {"OPTIONS", "", Needs::kNothing, answer_preflight};
  return kPreflight;
}

}  // namespace tapetum::server
